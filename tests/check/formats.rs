//! `--output sarif` and `--output github`.

use super::*;

/// It runs in `deploy`, below the repository's root.
fn check(args: &str) -> Run {
    let folder = Folder::new()
        .with(".git/HEAD", "")
        .with("deploy/a,b: é%.yaml", sized("500m"))
        .with("deploy/broken.yaml", "apiVersion: v1: 2")
        .with(
            "deploy/odd.yaml",
            sized("1.1Gi").replace("name: db", r#"name: "db\n::stop-commands::100%""#),
        );
    Run::of(
        folder
            .command(&format!("check {args}"))
            .current_dir(folder.0.path().join("deploy")),
    )
}

#[test]
fn github_gets_one_command_for_each_finding_with_the_path_in_the_repository() {
    let run = check(". missing -o github");
    let lines = Vec::from_iter(run.out.lines());
    let starts = [
        "::error file=deploy/a%2Cb%3A é%25.yaml,line=13,col=20,endColumn=24,title=doorward volume-claims::the size \"500m\"",
        "::error file=deploy/broken.yaml,line=1,col=15,endColumn=15,title=doorward unreadable::syntax error",
        "::error title=doorward::cannot read missing",
        "::warning file=deploy/odd.yaml,line=13,",
        "2 objects checked",
    ];
    assert_eq!(
        (run.status, lines.len(), &*run.err),
        (2, starts.len(), ""),
        "{run:#?}"
    );
    for (line, start) in lines.iter().zip(starts) {
        assert!(line.starts_with(start), "{line}");
    }
    run.assert(2, "100%25");
    check_stdin(sized("500m"), "-o github").assert(
        1,
        "::error title=doorward volume-claims::line 13 of standard input: ",
    );
}

#[test]
fn sarif_has_a_result_for_each_finding_and_says_what_failed() {
    let run = check(". missing -o sarif").json()["runs"][0].take();
    let results = run["results"].as_array().unwrap();
    let outline = Vec::from_iter(results.iter().map(|it| json!([it["ruleId"], it["level"]])));
    assert_eq!(
        json!(outline),
        json!([
            ["volume-claims", "error"],
            ["unreadable", "error"],
            ["volume-claims", "warning"]
        ])
    );
    assert_eq!(
        results[0]["locations"][0]["physicalLocation"],
        json!({"artifactLocation": {"uri": "deploy/a%2Cb%3A%20%C3%A9%25.yaml"}, "region": {"startLine": 13, "startColumn": 20, "endColumn": 24}})
    );
    assert_eq!(run["invocations"][0]["executionSuccessful"], false);
    let clean = check_stdin(SET, "-o sarif");
    assert_eq!(
        (clean.status, &clean.json()["runs"][0]["results"]),
        (0, &json!([]))
    );
    check(". -o sarif --show-patch").assert(2, "needs --output text or json");
}

#[test]
fn github_gets_every_error_before_any_warning() {
    let warned = sized("1.1Gi") + "---\n";
    let run = check_stdin(
        warned.repeat(12) + &sized("500m") + "---\na: [",
        "-o github",
    );
    let commands = run.out.lines().filter_map(|line| line.strip_prefix("::"));
    let levels = Vec::from_iter(commands.filter_map(|command| command.split(' ').next()));
    assert_eq!(levels, [&["error"; 2][..], &["warning"; 12]].concat());
}

#[test]
fn sarif_doubles_braces_in_results_and_notifications() {
    let folder = Folder::new().with("a", sized("'{0}'"));
    let run = folder.check("a {1} -o sarif").json()["runs"][0].take();
    let text = |of: &Value| of["message"]["text"].as_str().unwrap().to_owned();
    assert!(text(&run["results"][0]).contains("\"{{0}}\""), "{run}");
    let failure = &run["invocations"][0]["toolExecutionNotifications"][0];
    assert!(text(failure).starts_with("cannot read {{1}}:"), "{run}");
    assert_eq!(run["tool"]["driver"]["rules"][0]["id"], "volume-claims");
}
