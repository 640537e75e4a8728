//! Keeps the generated files in docs/ current. `UPDATE_DOCS=1 cargo test --lib reference` rewrites them.

use clap::CommandFactory;

use super::Cli;
use crate::policy::PolicyFile;

fn assert_current(path: &str, generated: &str) {
    let path = format!("{}/{path}", env!("CARGO_MANIFEST_DIR"));
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, generated).unwrap();
    }
    let written = std::fs::read_to_string(&path).unwrap_or_default();
    assert!(
        written == generated,
        "{path} is out of date; run UPDATE_DOCS=1 cargo test --lib reference"
    );
}

#[test]
fn the_command_reference_is_current() {
    let mut page =
        "# Commands\n\n<!-- Generated: UPDATE_DOCS=1 cargo test --lib reference -->\n".to_owned();
    let mut cli = Cli::command();
    cli.build();
    for command in cli
        .get_subcommands()
        .filter(|command| command.get_name() != "help")
    {
        let mut command = command
            .clone()
            .term_width(100)
            .mut_args(|flag| flag.hide_env_values(true));
        let help = command.render_help().to_string();
        let help: Vec<_> = help.lines().map(str::trim_end).collect();
        page += &format!(
            "\n## doorward {}\n\n```text\n{}\n```\n",
            command.get_name(),
            help.join("\n")
        );
    }
    assert_current("docs/commands.md", &page);
}

#[test]
fn the_policy_schema_is_current() {
    let schema = serde_json::to_string_pretty(&schemars::schema_for!(PolicyFile)).unwrap();
    assert_current("docs/policy.schema.json", &(schema + "\n"));
}

#[test]
fn every_flag_of_serve_is_also_an_environment_variable() {
    let cli = Cli::command();
    for flag in cli.find_subcommand("serve").unwrap().get_arguments() {
        let name = format!(
            "DOORWARD_{}",
            flag.get_long().unwrap().replace('-', "_").to_uppercase()
        );
        assert_eq!(flag.get_env(), Some(name.as_ref()));
    }
}
