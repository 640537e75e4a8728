//! A chart of one template, and its release in a namespace of its own.

use std::fs;
use std::process::Command;

use serde_json::json;
use tempfile::TempDir;

use super::in_project;
use super::install::Install;
use super::process::{Finished, run, tool};

pub struct Release<'a> {
    install: &'a Install,
    /// The path of the program.
    pub helm: String,
    pub namespace: String,
    chart: TempDir,
}

impl<'a> Release<'a> {
    /// It is not installed yet.
    pub fn new(install: &'a Install, values: &str, template: &str) -> Self {
        let chart = tempfile::tempdir().unwrap();
        fs::create_dir(chart.path().join("templates")).unwrap();
        for (name, text) in [
            ("Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}"),
            ("values.yaml", values),
            ("templates/all.yaml", template),
        ] {
            fs::write(chart.path().join(name), text).unwrap();
        }
        Self {
            install,
            helm: tool("helm"),
            namespace: install.api.namespace(json!({})),
            chart,
        }
    }

    pub fn try_helm(&self, words: &str) -> Finished {
        let mut helm = Command::new(&self.helm);
        helm.args(words.split(' '))
            .args(["--namespace", &self.namespace]);
        helm.env("KUBECONFIG", &self.install.plane().kubeconfig);
        run(
            helm.env("HOME", self.chart.path()).current_dir(&self.chart),
            "",
        )
    }

    #[track_caller]
    pub fn helm(&self, words: &str) -> Finished {
        self.try_helm(words).succeeded()
    }
}

pub fn helm_3_and_4() -> [String; 2] {
    let mut get = Command::new(in_project("scripts/tool"));
    let helm_3 = run(get.arg("helm").env("HELM_VERSION", "3.19.0"), "").succeeded();
    [helm_3.stdout.trim().to_owned(), tool("helm")]
}
