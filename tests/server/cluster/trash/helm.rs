//! A release whose claim is deleted and restored.

use std::process::Command;

use tempfile::TempDir;

use super::*;
use crate::support::in_project;
use crate::support::process::{run, tool};

const CLAIM: &str = "
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ .Values.name }}
  labels: {tier: {{ .Values.tier }}}
spec:
  accessModes: [ReadWriteOnce]
  storageClassName: disks
  resources: {requests: {storage: {{ .Values.size }}}}
";

/// A release of a chart with one claim, in a namespace of its own.
pub struct Release<'a> {
    install: &'a Install,
    helm: String,
    namespace: String,
    chart: TempDir,
}

impl<'a> Release<'a> {
    pub fn installed(install: &'a Install) -> (Self, Disk<'a>) {
        Self::installed_by(install, tool("helm"))
    }

    fn installed_by(install: &'a Install, helm: String) -> (Self, Disk<'a>) {
        let chart = tempfile::tempdir().unwrap();
        fs::create_dir(chart.path().join("templates")).unwrap();
        for (name, text) in [
            ("Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}"),
            ("values.yaml", "{name: data, tier: gold, size: 1Gi}"),
            ("templates/claim.yaml", CLAIM),
        ] {
            fs::write(chart.path().join(name), text).unwrap();
        }
        let namespace = install.api.namespace(json!({}));
        let release = Self {
            install,
            helm,
            namespace,
            chart,
        };
        release.helm("install shop .");
        let disk = Disk::of(install, &release.namespace, "data");
        (release, disk)
    }

    #[track_caller]
    pub fn helm(&self, words: &str) -> Finished {
        let mut helm = Command::new(&self.helm);
        helm.args(words.split(' '))
            .args(["--namespace", &self.namespace]);
        helm.env("KUBECONFIG", &self.install.plane().kubeconfig);
        run(
            helm.env("HOME", self.chart.path()).current_dir(&self.chart),
            "",
        )
        .succeeded()
    }
}

#[test]
fn after_a_restore_the_next_install_and_upgrade_pass_on_helm_3_and_4() {
    let install = cluster();
    let replica = serve(&install, "guarded", "{}");
    let mut get = Command::new(in_project("scripts/tool"));
    let helm_3 = run(get.arg("helm").env("HELM_VERSION", "3.19.0"), "")
        .succeeded()
        .stdout;
    let all = [helm_3.trim().to_owned(), tool("helm")].map(|helm| {
        let (release, disk) = Release::installed_by(&install, helm);
        release.helm("uninstall shop");
        disk.await_held();
        disk.restore("");
        release.helm("install shop .");
        release.helm("upgrade shop . --set tier=silver");
        assert_eq!(
            disk.assert_is_back()["metadata"]["labels"]["tier"],
            "silver"
        );

        // This time the release is installed again before anybody notices.
        release.helm("uninstall shop");
        disk.await_held();
        let warned = release.helm("install shop .").stderr;
        assert_says(&warned, &["is in the trash", "doorward restore"]);
        let empty = Disk::of(&install, &release.namespace, "data");
        disk.restore("");
        empty.await_held();
        release.helm("upgrade shop . --set tier=bronze,size=2Gi");
        let claim = disk.assert_is_back();
        assert_eq!(claim["spec"]["resources"]["requests"]["storage"], "2Gi");
        (release, disk, empty)
    });

    drop(replica);
    for (release, disk, _) in &all {
        release.helm("uninstall shop");
        disk.await_claim_gone();
        let said = disk.restore(&format!("--volume {}", disk.volume));
        assert_says(&said, &["pass --take-ownership"]);
        release.helm("install shop . --take-ownership");
        release.helm("upgrade shop . --set tier=silver,size=2Gi");
        disk.assert_is_back();
    }
}
