//! Helm upgrades that would start a workload on an empty disk.

use super::*;
use crate::cluster::losses::way_to_accept;
use crate::support::chart::{Release, helm_3_and_4};

const VALUES: &str = "{name: data, persistence: true, existingClaim: '', image: '1'}";
const APP: &str = "
{{- if and .Values.persistence (not .Values.existingClaim) }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: {{ .Values.name }}}
spec: {accessModes: [ReadWriteOnce], storageClassName: disks, resources: {requests: {storage: 1Gi}}}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: app}
spec:
  selector: {matchLabels: {app: app}}
  template:
    metadata: {labels: {app: app}}
    spec:
      terminationGracePeriodSeconds: 0
      containers: [{name: app, image: 'app:{{ .Values.image }}', volumeMounts: [{name: data, mountPath: /data}]}]
      volumes:
        - name: data
          {{- if .Values.persistence }}
          persistentVolumeClaim: {claimName: {{ .Values.existingClaim | default .Values.name }}}
          {{- else }}
          emptyDir: {}
          {{- end }}
";

fn installed(install: &Install, helm: String) -> (Release<'_>, Disk<'_>) {
    super::helm::installed_from(install, helm, VALUES, APP)
}

#[test]
fn helm_is_stopped_before_it_loses_a_claim_and_uninstalls_at_the_first_try() {
    let install = cluster();
    let _replica = serve(&install, "guarded", "{}");
    for helm in helm_3_and_4() {
        let (release, disk) = installed(&install, helm.clone());
        let before = install.file(&release.helm("get manifest shop").stdout);
        for (values, words) in [
            ("name=renamed", "would start on an empty disk"),
            ("persistence=false", "would now be on an emptyDir"),
        ] {
            let upgrade =
                release.try_helm(&format!("upgrade shop . --reset-values --set {values}"));
            assert_eq!(upgrade.code, 1);
            assert_says(&upgrade.stderr, &[words]);
            disk.assert_is_back();

            // `check` tells the same before the upgrade runs, with the same code.
            let after = install.file(
                &release
                    .helm(&format!("template shop . --set {values}"))
                    .stdout,
            );
            let checked = install.doorward(&["check", "--old", &before, &after]);
            assert_says(
                &checked.stdout,
                &[
                    words,
                    way_to_accept(&upgrade.stderr).1,
                    "only in the old version",
                ],
            );
        }
        // Helm 3 passes over the refusal in silence, and Helm 4 fails with it.
        release.try_helm("upgrade shop . --reset-values --set existingClaim=data");
        disk.assert_is_back();

        let (release, disk) = installed(&install, helm);
        assert_says(
            &release.helm("uninstall shop").stderr,
            &["doorward restore"],
        );
        disk.await_held();
    }
}

#[test]
fn an_update_that_leaves_the_mounts_alone_passes_while_doorward_is_dead() {
    let install = cluster();
    let replica = serve(&install, "closed", "{}");
    let (release, disk) = installed(&install, crate::support::process::tool("helm"));
    drop(replica);
    release.helm("upgrade shop . --set image=2");
    let path = path_of(&workload("Deployment", &release.namespace, "app"));
    let sidecar = json!({"name": "side", "image": "side"});
    let add = json!([{"op": "add", "path": "/spec/template/spec/containers/0", "value": sidecar}]);
    install.api.patch(&path, add).ok();
    assert_eq!(
        release
            .try_helm("upgrade shop . --set persistence=false")
            .code,
        1
    );
    disk.assert_is_back();
}
