//! Where objects keep the label selectors by which they choose other objects.

use super::{Kind, Kinds};
use crate::object::path::PathPattern;

const PODS: &str = "pods";
const MONITORING: &str = "monitoring.coreos.com";

/// The selectors of one resource.
pub struct Selecting {
    pub group: String,
    pub resource: String,
    pub places: Vec<SelectorPlace>,
}

pub struct SelectorPlace {
    /// What holds the selector, and beside it the namespaces that it reaches.
    pub holder: PathPattern,
    pub field: String,
    /// It maps keys to values, and is no LabelSelector.
    pub is_plain_map: bool,
    /// This is the selected resource, as kubectl names it.
    pub selects: String,
    pub reach: SelectorReach,
}

/// The namespaces in which a selector chooses.
pub enum SelectorReach {
    Own,
    All,
    /// It reaches the namespaces that this field's LabelSelector chooses, and those in `namespaces`, or else its own.
    Selected(String),
    /// It has prometheus-operator's `namespaceSelector`, with `any` and `matchNames`.
    Named,
}

impl Selecting {
    pub fn all(kinds: &Kinds) -> Vec<Self> {
        let own = |selects| place("spec", "selector", selects, SelectorReach::Own);
        let plain = || SelectorPlace {
            is_plain_map: true,
            ..own(PODS)
        };
        let peers = ["spec.ingress[].from[]", "spec.egress[].to[]"];
        let peers = peers.map(|peer| place(peer, "podSelector", PODS, by_namespace_selector()));
        let subject = place("spec", "podSelector", PODS, SelectorReach::Own);
        let monitor = |selects| vec![place("spec", "selector", selects, SelectorReach::Named)];
        let roles = "clusterroles.rbac.authorization.k8s.io";
        let aggregated = place(
            "aggregationRule.clusterRoleSelectors[]",
            "",
            roles,
            SelectorReach::All,
        );
        let volumes = place("spec", "selector", "persistentvolumes", SelectorReach::All);
        let fixed = [
            ("", "services", vec![plain()]),
            ("", "replicationcontrollers", vec![plain()]),
            ("", PODS, of_scheduling()),
            ("", "persistentvolumeclaims", vec![volumes]),
            ("policy", "poddisruptionbudgets", vec![own(PODS)]),
            (
                "networking.k8s.io",
                "networkpolicies",
                peers.into_iter().chain([subject]).collect(),
            ),
            (
                "rbac.authorization.k8s.io",
                "clusterroles",
                vec![aggregated],
            ),
            (MONITORING, "servicemonitors", monitor("services")),
            (MONITORING, "podmonitors", monitor(PODS)),
            (MONITORING, "prometheuses", of_prometheus()),
            (MONITORING, "prometheusagents", of_prometheus()),
        ];
        let controllers = kinds
            .targets()
            .filter(|kind| is_controller(kind))
            .map(|kind| {
                let children = [PODS, "replicasets.apps", "controllerrevisions.apps"];
                let has_sets = matches!(&*kind.name, "Deployment" | "Rollout");
                let children = children
                    .into_iter()
                    .filter(|child| has_sets || *child != "replicasets.apps");
                (&*kind.group, &*kind.resource, children.map(own).collect())
            });
        let of = |(group, resource, places): (&str, &str, _)| Self {
            group: group.to_owned(),
            resource: resource.to_owned(),
            places,
        };
        fixed.into_iter().chain(controllers).map(of).collect()
    }

    pub fn reaches_other_namespaces(&self) -> bool {
        self.places
            .iter()
            .any(|place| !matches!(place.reach, SelectorReach::Own))
    }
}

fn is_controller(kind: &Kind) -> bool {
    let has_pods = kind
        .pod_templates
        .contains(&PathPattern::of("spec.template"));
    has_pods && !kind.is("", "ReplicationController") || kind.name == "StrimziPodSet"
}

fn of_scheduling() -> Vec<SelectorPlace> {
    let terms = ["podAffinity", "podAntiAffinity"]
        .into_iter()
        .flat_map(|affinity| {
            [
                "requiredDuringSchedulingIgnoredDuringExecution[]",
                "preferredDuringSchedulingIgnoredDuringExecution[].podAffinityTerm",
            ]
            .map(|term| format!("spec.affinity.{affinity}.{term}"))
        });
    let terms = terms.map(|term| place(&term, "labelSelector", PODS, by_namespace_selector()));
    let spread = place(
        "spec.topologySpreadConstraints[]",
        "labelSelector",
        PODS,
        SelectorReach::Own,
    );
    terms.chain([spread]).collect()
}

fn of_prometheus() -> Vec<SelectorPlace> {
    let chosen = [
        ("serviceMonitor", "servicemonitors"),
        ("podMonitor", "podmonitors"),
        ("probe", "probes"),
        ("scrapeConfig", "scrapeconfigs"),
        ("rule", "prometheusrules"),
    ];
    let of = |(start, resource)| {
        let reach = SelectorReach::Selected(format!("{start}NamespaceSelector"));
        place(
            "spec",
            &format!("{start}Selector"),
            &format!("{resource}.{MONITORING}"),
            reach,
        )
    };
    chosen.map(of).into()
}

fn by_namespace_selector() -> SelectorReach {
    SelectorReach::Selected("namespaceSelector".to_owned())
}

/// Without a `field`, the holder is the selector.
fn place(holder: &str, field: &str, selects: &str, reach: SelectorReach) -> SelectorPlace {
    SelectorPlace {
        holder: PathPattern::of(holder),
        field: field.to_owned(),
        is_plain_map: false,
        selects: selects.to_owned(),
        reach,
    }
}
