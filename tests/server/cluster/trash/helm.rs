//! A release whose claim is deleted and restored.

use super::*;
use crate::support::chart::{Release, helm_3_and_4};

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

/// A release of a chart with one claim.
pub fn installed(install: &Install, helm: String) -> (Release<'_>, Disk<'_>) {
    installed_from(install, helm, "{name: data, tier: gold, size: 1Gi}", CLAIM)
}

/// The chart must make the claim `data`.
pub fn installed_from<'a>(
    install: &'a Install,
    helm: String,
    values: &str,
    template: &str,
) -> (Release<'a>, Disk<'a>) {
    let mut release = Release::new(install, values, template);
    release.helm = helm;
    release.helm("install shop .");
    let disk = Disk::of(install, &release.namespace, "data");
    (release, disk)
}

#[test]
fn after_a_restore_the_next_install_and_upgrade_pass_on_helm_3_and_4() {
    let install = cluster();
    let replica = serve(&install, "guarded", "{}");
    let all = helm_3_and_4().map(|helm| {
        let (release, disk) = installed(&install, helm);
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
