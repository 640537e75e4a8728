//! The chart, the plain manifests and the alert rules, judged by `helm` and `promtool`.

use std::collections::BTreeSet;
use std::fs;
use std::io::Write;
use std::process::{Command, Output};

use serde_json::{Value, json};
use tempfile::NamedTempFile;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const CHART: &str = "manifests/chart";
const ALERTS: &str = "manifests/chart/alerts.yaml";
const ALERT_TESTS: &str = "tests/alerts/alerts.test.yaml";
const READ: [&str; 3] = ["get", "list", "watch"];

fn run(program: &str, args: &[&str]) -> Output {
    let output = Command::new(program).args(args).current_dir(ROOT).output();
    output.unwrap_or_else(|error| panic!("cannot run {program}: {error}"))
}

#[track_caller]
fn succeeded(output: Output) -> String {
    let stdout = String::from_utf8(output.stdout).unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{stdout}\n{stderr}");
    stdout
}

fn tool(name: &str, args: &[&str]) -> Output {
    let path = succeeded(run(&format!("{ROOT}/scripts/tool"), &[name]));
    run(path.trim(), args)
}

fn read(path: &str) -> String {
    fs::read_to_string(format!("{ROOT}/{path}")).unwrap()
}

fn yaml(text: &str) -> Value {
    serde_saphyr::from_str(text).unwrap()
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn strings(list: &Value) -> impl Iterator<Item = &str> {
    items(list).iter().map(|item| item.as_str().unwrap())
}

fn file_of(text: &str) -> NamedTempFile {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(text.as_bytes()).unwrap();
    file
}

fn helm(args: &[&str], values: &str) -> Output {
    let file = file_of(values);
    let values = ["--values", file.path().to_str().unwrap()];
    tool(
        "helm",
        &[args, &values, &["--kube-version=1.30.0"]].concat(),
    )
}

#[track_caller]
fn assert_refused(values: Value, complaint: &str) {
    let output = helm(&["template", "doorward", CHART], &values.to_string());
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(!output.status.success(), "{values} was accepted");
    assert!(stderr.contains(complaint), "{values}: {stderr}");
}

/// Values under which every optional object is rendered.
fn everything() -> Value {
    json!({
        "networkPolicy": {"enabled": true},
        "certManager": {"enabled": true},
        "serviceMonitor": {"enabled": true},
        "prometheusRule": {"enabled": true},
    })
}

struct Release(Vec<Value>);

impl Release {
    fn with(values: Value) -> Self {
        Self::named("doorward", "doorward-system", &values.to_string())
    }

    fn named(name: &str, namespace: &str, values: &str) -> Self {
        let text = succeeded(helm(&["template", name, CHART, "-n", namespace], values));
        Self(serde_saphyr::from_multiple(&text).unwrap())
    }

    fn all(&self, kind: &str) -> Vec<&Value> {
        let objects = self.0.iter();
        objects.filter(|object| object["kind"] == kind).collect()
    }

    #[track_caller]
    fn one(&self, kind: &str) -> &Value {
        let found = self.all(kind);
        assert_eq!(found.len(), 1, "objects of the kind {kind}");
        found[0]
    }

    fn configurations(&self) -> [&Value; 2] {
        ["Mutating", "Validating"].map(|kind| self.one(&format!("{kind}WebhookConfiguration")))
    }

    fn template(&self) -> &Value {
        &self.one("Deployment")["spec"]["template"]
    }

    fn pod(&self) -> &Value {
        &self.template()["spec"]
    }

    fn container(&self) -> &Value {
        &self.pod()["containers"][0]
    }

    fn passes(&self, flag: &str) -> bool {
        strings(&self.container()["args"]).any(|arg| arg == flag)
    }

    fn policy(&self) -> &str {
        let data = &self.one("ConfigMap")["data"];
        data["policy.yaml"].as_str().unwrap()
    }

    /// Each as `VERB GROUP/RESOURCE`, followed by a name if it is limited to one.
    fn rights(&self, role: &str) -> BTreeSet<String> {
        let mut rights = BTreeSet::new();
        for rule in items(&self.one(role)["rules"]) {
            let names = strings(&rule["resourceNames"]).map(|name| format!(" {name}"));
            let names: String = names.collect();
            for group in strings(&rule["apiGroups"]) {
                for resource in strings(&rule["resources"]) {
                    let verbs: Vec<_> = strings(&rule["verbs"]).collect();
                    rights.extend(rights_to(&verbs, &format!("{group}/{resource}{names}")));
                }
            }
        }
        rights
    }
}

/// The targets of every operator.
fn catalog() -> Vec<Value> {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/src/kinds/catalog");
    let paths = std::fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let files = paths.filter(|path| {
        path.extension()
            .is_some_and(|extension| extension == "yaml")
    });
    let operators = files.map(|path| yaml(&std::fs::read_to_string(path).unwrap()));
    operators
        .flat_map(|operator| items(&operator["targets"]).to_vec())
        .collect()
}

fn rights_to(verbs: &[&str], what: &str) -> BTreeSet<String> {
    verbs.iter().map(|verb| format!("{verb} {what}")).collect()
}

#[test]
fn the_plain_manifests_and_the_values_schema_are_up_to_date() {
    succeeded(run(
        &format!("{ROOT}/scripts/render-manifests"),
        &["--check"],
    ));
}

#[test]
fn helm_lint_passes() {
    for values in [json!({}), everything()] {
        succeeded(helm(&["lint", "--strict", CHART], &values.to_string()));
    }
}

#[test]
fn the_default_image_is_this_version() {
    let version = env!("CARGO_PKG_VERSION");
    let image = |values| Release::with(values).container()["image"].clone();
    assert_eq!(image(json!({})), format!("doorward:{version}"));
    assert_eq!(
        yaml(&read("manifests/chart/Chart.yaml"))["version"],
        version
    );

    let digest = format!("sha256:{}", "0".repeat(64));
    let pinned = json!({"image": {"repository": "example.com/d", "tag": "1", "digest": digest}});
    assert_eq!(image(pinned), format!("example.com/d@{digest}"));
}

#[test]
fn objects_take_the_name_and_the_namespace_of_the_release() {
    for values in [json!({}), everything()] {
        let release = Release::named("gate", "platform", &values.to_string());
        for object in &release.0 {
            let (kind, metadata) = (object["kind"].as_str().unwrap(), &object["metadata"]);
            let is_global = kind.starts_with("Cluster") || kind.ends_with("WebhookConfiguration");
            assert_eq!(
                metadata["namespace"],
                json!((!is_global).then_some("platform"))
            );
            assert!(metadata["name"].as_str().unwrap().starts_with("gate"));
            assert!(!object.to_string().contains("doorward-system"), "{object}");
        }
        assert!(release.passes("--name=gate"));
    }
}

#[test]
fn no_manifest_holds_what_the_server_writes_or_a_hook() {
    let closed = json!({"failureMode": "closed"});
    for release in [json!({}), closed, everything()].map(Release::with) {
        let text = json!(release.0).to_string();
        for word in [
            "caBundle",
            "\"webhooks\"",
            "doorward.dev/failure-mode",
            "helm.sh/hook",
            "\"Job\"",
        ] {
            assert!(!text.contains(word), "a manifest holds {word}");
        }
        for shell in release
            .configurations()
            .into_iter()
            .chain(release.all("Secret"))
        {
            assert!(shell["data"].is_null() && shell["stringData"].is_null());
            let annotations = &shell["metadata"]["annotations"];
            assert_eq!(
                annotations["argocd.argoproj.io/sync-options"],
                "Replace=false"
            );
        }
    }
}

#[test]
fn the_cluster_wide_rights_are_its_configurations_the_trash_and_reading_what_the_rules_need() {
    let mut expected = BTreeSet::new();
    for target in catalog() {
        let [group, resource] = ["group", "resource"].map(|key| target[key].as_str().unwrap());
        expected.extend(rights_to(&READ, &format!("{group}/{resource}")));
    }
    for fact in ["/namespaces", "/nodes", "storage.k8s.io/storageclasses"] {
        expected.extend(rights_to(&READ, fact));
    }
    expected.extend(rights_to(
        &["get", "list", "watch", "patch"],
        "/persistentvolumes",
    ));
    expected.insert("create /events".to_owned());
    expected.insert("list autoscaling.k8s.elastic.co/elasticsearchautoscalers".to_owned());
    for kind in ["mutating", "validating"] {
        let own = format!("admissionregistration.k8s.io/{kind}webhookconfigurations doorward");
        expected.extend(rights_to(&["get", "list", "watch", "patch"], &own));
    }
    assert_eq!(Release::with(json!({})).rights("ClusterRole"), expected);
}

#[test]
fn the_rights_in_its_namespace_reach_no_secret_but_its_own() {
    let mut expected = BTreeSet::from(
        [
            "create /configmaps",
            "get /services doorward",
            "list discovery.k8s.io/endpointslices",
            "list networking.k8s.io/networkpolicies",
        ]
        .map(String::from),
    );
    assert_eq!(Release::with(everything()).rights("Role"), expected);
    let verbs = ["get", "list", "watch", "patch", "create"];
    expected.extend(rights_to(&verbs, "/secrets doorward-tls"));
    assert_eq!(Release::with(json!({})).rights("Role"), expected);
}

#[test]
fn read_rights_follow_targets_and_owners() {
    let release = Release::with(json!({
        "policy": {"targets": [{"group": "example.com", "kind": "Database", "resource": "databases"}]},
        "extraOwners": [{"group": "argoproj.io", "resource": "rollouts"}],
    }));
    let mut expected = Release::with(json!({})).rights("ClusterRole");
    expected.extend(rights_to(&READ, "example.com/databases"));
    expected.extend(rights_to(&["get"], "argoproj.io/rollouts"));
    assert_eq!(release.rights("ClusterRole"), expected);
}

#[test]
fn a_listed_kind_may_be_read_as_an_owner() {
    let listing = |kinds: &[&str]| json!({"policy": {"ownership": {"kinds": kinds}}});
    let release = Release::with(listing(&["roles.rbac.authorization.k8s.io", "limitranges"]));
    let mut expected = Release::with(json!({})).rights("ClusterRole");
    expected.extend(rights_to(&["get"], "rbac.authorization.k8s.io/roles"));
    expected.extend(rights_to(&["get"], "/limitranges"));
    assert_eq!(release.rights("ClusterRole"), expected);
    for name in ["secrets", "*", "nodes/proxy"] {
        assert_refused(listing(&[name]), "grants no right");
    }
}

#[test]
fn the_policys_catalog_narrows_the_read_rights() {
    let rights = |only| Release::with(json!({"policy": {"catalog": only}})).rights("ClusterRole");
    let mut expected = rights(json!([]));
    assert!(expected.is_superset(&rights_to(&READ, "apps/statefulsets")));
    assert!(!expected.iter().any(|right| right.contains("elastic")));
    expected.extend(rights_to(&READ, "rabbitmq.com/rabbitmqclusters"));
    assert_eq!(rights(json!(["rabbitmq"])), expected);
    assert_refused(json!({"policy": {"catalog": ["rabbit"]}}), "rabbitmq");
}

#[test]
fn no_value_grants_secrets_subresources_or_wildcards() {
    for (group, resource) in [
        ("", "secrets"),
        ("", "*"),
        ("*", "secrets"),
        ("", "nodes/proxy"),
    ] {
        let owner = json!({"group": group, "resource": resource});
        assert_refused(json!({"extraOwners": [owner]}), "grants no right");
        let target = json!({"group": group, "kind": "Any", "resource": resource});
        assert_refused(json!({"policy": {"targets": [target]}}), "grants no right");
    }
}

#[test]
fn the_pods_are_restricted_and_take_any_user_id() {
    let release = Release::with(json!({}));
    assert_eq!(
        release.pod()["securityContext"],
        json!({"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}})
    );
    assert_eq!(
        release.container()["securityContext"],
        json!({"allowPrivilegeEscalation": false, "readOnlyRootFilesystem": true, "capabilities": {"drop": ["ALL"]}})
    );
    assert!(release.pod()["hostNetwork"].is_null());
    // The Service's variables, such as DOORWARD_PORT, would share a prefix with the flags'.
    assert_eq!(release.pod()["enableServiceLinks"], false);
    let metadata = &release.template()["metadata"];
    assert_eq!(metadata["labels"]["sidecar.istio.io/inject"], "false");
    assert_eq!(metadata["annotations"]["linkerd.io/inject"], "disabled");
}

#[test]
fn a_rollout_or_a_drain_leaves_a_replica_serving() {
    let release = Release::with(json!({}));
    let spec = &release.one("Deployment")["spec"];
    let budget = &release.one("PodDisruptionBudget")["spec"];
    let spread = &release.pod()["topologySpreadConstraints"][0];
    assert_eq!(spec["replicas"], 2);
    assert_eq!(spec["strategy"]["rollingUpdate"]["maxUnavailable"], 0);
    assert_eq!(budget["maxUnavailable"], 1);
    assert_eq!(budget["selector"], spec["selector"]);
    assert_eq!(spread["topologyKey"], "kubernetes.io/hostname");
    assert_eq!(spread["labelSelector"], spec["selector"]);
    assert!(release.pod()["terminationGracePeriodSeconds"].as_u64() > Some(20));
}

#[test]
fn field_references_spell_out_their_default_so_that_appliers_agree() {
    let release = Release::with(json!({}));
    let variables = release.container()["env"].as_array().unwrap();
    assert_eq!(variables[0]["name"], "POD_NAME");
    for variable in variables {
        assert_eq!(variable["valueFrom"]["fieldRef"]["apiVersion"], "v1");
    }
}

#[test]
fn the_service_follows_the_port() {
    let release = Release::with(json!({"port": 10250, "failureMode": "closed"}));
    assert!(release.passes("--listen=:10250") && release.passes("--failure-mode=closed"));
    assert_eq!(
        release.container()["ports"][0],
        json!({"name": "https", "containerPort": 10250})
    );
    assert_eq!(
        release.one("Service")["spec"]["ports"][0],
        json!({"name": "https", "port": 443, "targetPort": "https"})
    );
    assert_refused(json!({"port": 8080}), "must differ");
}

#[test]
fn host_network_turns_the_debug_routes_off() {
    assert!(!Release::with(json!({})).passes("--no-debug-routes"));
    let release = Release::with(json!({"hostNetwork": true}));
    assert_eq!(release.pod()["hostNetwork"], true);
    assert!(release.passes("--no-debug-routes"));
    let strategy = &release.one("Deployment")["spec"]["strategy"];
    assert_eq!(strategy["rollingUpdate"]["maxSurge"], 0);
    assert_refused(json!({"hostNetwork": true, "port": 10250}), "kubelet");
}

#[test]
fn common_labels_are_on_every_object_and_in_no_selector() {
    for mut values in [json!({}), everything()] {
        values["commonLabels"] = json!({"team": "db", "example.com/cost": "42"});
        let release = Release::with(values);
        let own = release.0.iter().chain([release.template()]);
        let secrets = release.all("Certificate").into_iter();
        let secrets = secrets.map(|certificate| &certificate["spec"]["secretTemplate"]);
        for metadata in own.map(|object| &object["metadata"]).chain(secrets) {
            assert_eq!(metadata["labels"]["team"], "db", "{metadata}");
            assert_eq!(metadata["labels"]["example.com/cost"], "42", "{metadata}");
        }
        for object in &release.0 {
            assert!(!object["spec"]["selector"].to_string().contains("team"));
        }
        assert!(release.passes("--object-labels=example.com/cost=42,team=db"));
    }
    let clash = Release::with(json!({"commonLabels": {"app.kubernetes.io/name": "other"}}));
    let labels = &clash.template()["metadata"]["labels"];
    assert_eq!(labels["app.kubernetes.io/name"], "doorward");
}

#[test]
fn a_policy_change_needs_no_rollout() {
    let policy = yaml(&read("examples/policy.yaml"));
    let release = Release::with(json!({"policy": policy}));
    assert_eq!(yaml(release.policy()), policy);
    assert_eq!(release.template(), Release::with(json!({})).template());
    assert!(!release.container().to_string().contains("subPath"));
}

#[test]
fn doorward_reads_the_rendered_policy_even_with_an_unquoted_off() {
    let status = |values| {
        let policy = file_of(Release::named("doorward", "default", values).policy());
        let policy = policy.path().to_str().unwrap();
        let args = ["check", "--policy", policy, "examples/bad-statefulset.yaml"];
        run(env!("CARGO_BIN_EXE_doorward"), &args).status.code()
    };
    assert_eq!(status("{}"), Some(1));
    assert_eq!(status("policy: {volumeClaims: {action: off}}"), Some(0));
}

#[test]
fn doorward_knows_every_flag_that_the_chart_passes() {
    let mut values = everything();
    values["hostNetwork"] = json!(true);
    values["commonLabels"] = json!({"team": "db"});
    let help = succeeded(run(env!("CARGO_BIN_EXE_doorward"), &["serve", "--help"]));
    for arg in strings(&Release::with(values).container()["args"]) {
        let flag = arg.split('=').next().unwrap();
        assert!(help.split_whitespace().any(|word| word == flag), "{flag}");
    }
}

#[test]
fn cert_manager_takes_the_place_of_the_own_ca() {
    let own = Release::with(json!({}));
    assert_eq!(own.one("Secret")["metadata"]["name"], "doorward-tls");
    assert!(!json!(own.0).to_string().contains("cert-manager"));

    let issuer = json!({"kind": "ClusterIssuer", "name": "company"});
    let release = Release::with(json!({"certManager": {"enabled": true, "issuerRef": issuer}}));
    let certificate = release.one("Certificate");
    assert!(release.all("Secret").is_empty() && release.all("Issuer").is_empty());
    assert_eq!(certificate["metadata"]["name"], "doorward");
    assert_eq!(certificate["spec"]["issuerRef"], issuer);
    assert_eq!(
        certificate["spec"]["dnsNames"],
        json!(["doorward.doorward-system.svc"])
    );
    for shell in release.configurations() {
        let source = &shell["metadata"]["annotations"]["cert-manager.io/inject-ca-from"];
        assert_eq!(source, "doorward-system/doorward");
    }
    assert_eq!(
        release.pod()["volumes"][1]["secret"],
        json!({"secretName": certificate["spec"]["secretName"], "optional": true})
    );
    let folder = release.container()["volumeMounts"][1]["mountPath"].as_str();
    assert!(release.passes("--external-certs"));
    assert!(release.passes(&format!("--cert-dir={}", folder.unwrap())));
}

#[test]
fn without_an_issuer_the_chart_brings_those_that_it_names() {
    let release = Release::with(everything());
    let names = |kind, pointer| -> BTreeSet<_> {
        let objects = release.all(kind).into_iter();
        objects
            .map(|object| object.pointer(pointer).unwrap().as_str())
            .collect()
    };
    let issuers = names("Issuer", "/metadata/name");
    assert_eq!(issuers.len(), 2);
    assert_eq!(names("Certificate", "/spec/issuerRef/name"), issuers);
}

#[test]
fn the_network_policy_opens_the_admin_port_to_named_peers_only() {
    let ingress = |policy| {
        Release::with(json!({"networkPolicy": policy})).one("NetworkPolicy")["spec"]["ingress"]
            .clone()
    };
    assert_eq!(
        ingress(json!({"enabled": true})),
        json!([{"ports": [{"port": "https"}]}])
    );
    let (api, pods) = (
        json!([{"ipBlock": {"cidr": "192.0.2.0/28"}}]),
        json!([{"podSelector": {}}]),
    );
    assert_eq!(
        ingress(json!({"enabled": true, "webhookFrom": api, "adminFrom": pods})),
        json!([{"ports": [{"port": "https"}], "from": api}, {"ports": [{"port": "admin"}], "from": pods}])
    );
}

#[test]
fn the_schema_refuses_typos() {
    for (values, complaint) in [
        (json!({"hostnetwork": true}), "hostnetwork"),
        (json!({"image": {"tags": "1"}}), "tags"),
        (json!({"failureMode": "Fail"}), "failureMode"),
        (json!({"port": 443}), "port"),
        (json!({"certManager": {"enable": true}}), "enable"),
        (json!({"commonLabels": {"team": "a,b"}}), "commonLabels"),
        (json!({"policy": {"nodeLables": {}}}), "nodeLables"),
        (
            json!({"policy": {"volumeClaims": {"action": "refuse"}}}),
            "action",
        ),
        (
            json!({"policy": {"targets": [{"group": "a", "kind": "B"}]}}),
            "resource",
        ),
    ] {
        assert_refused(values.clone(), "schema");
        assert_refused(values, complaint);
    }
}

#[test]
fn the_manual_explains_every_value() {
    let manual = read("docs/install.md");
    let values = yaml(&read("manifests/chart/values.yaml"));
    for key in values.as_object().unwrap().keys() {
        let mentions = [format!("`{key}`"), format!("`{key}.")];
        assert!(mentions.iter().any(|text| manual.contains(text)), "{key}");
    }
}

#[test]
fn the_monitor_scrapes_the_admin_port_and_the_rule_holds_the_alerts() {
    let release = Release::with(everything());
    let (monitor, service) = (
        &release.one("ServiceMonitor")["spec"],
        release.one("Service"),
    );
    assert_eq!(
        monitor["selector"]["matchLabels"],
        service["metadata"]["labels"]
    );
    assert_eq!(
        monitor["endpoints"][0]["port"],
        service["spec"]["ports"][1]["name"]
    );
    assert_eq!(release.one("PrometheusRule")["spec"], yaml(&read(ALERTS)));
}

#[test]
fn the_alerts_fire_when_they_should_and_only_then() {
    succeeded(tool("promtool", &["check", "rules", ALERTS]));
    succeeded(tool("promtool", &["test", "rules", ALERT_TESTS]));
}

#[test]
fn every_alert_is_tested_documented_and_about_metrics_that_exist() {
    let (tests, manual) = (read(ALERT_TESTS), read("docs/metrics.md"));
    let source = read("src/server/metrics.rs");
    let alerts = yaml(&read(ALERTS));
    for rule in alerts["groups"][0]["rules"].as_array().unwrap() {
        let name = rule["alert"].as_str().unwrap();
        assert!(tests.contains(name), "{name} has no test");
        assert!(manual.contains(name), "{name} is not in the manual");
        let words = rule["expr"]
            .as_str()
            .unwrap()
            .split(|c: char| !c.is_alphanumeric() && c != '_');
        for metric in words.filter_map(|word| word.strip_prefix("doorward_")) {
            let metric = metric
                .trim_end_matches("_total")
                .trim_end_matches("_bucket");
            assert!(
                source.contains(&format!("\"{metric}\"")),
                "{name} reads {metric}"
            );
        }
    }
}
