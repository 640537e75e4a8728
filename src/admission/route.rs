//! The routes at which the API server sends reviews, and what each is for.

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    Validate,
    Mutate,
}

impl Stage {
    pub fn name(self) -> &'static str {
        match self {
            Self::Validate => "validate",
            Self::Mutate => "mutate",
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Route {
    pub path: &'static str,
    pub stage: Stage,
    /// The API server has matched the label by which a Namespace requires node labels.
    pub requires_node_labels: bool,
    /// The checks follow the additions in the same call.
    pub validates_too: bool,
    /// The write is logged and counted here, and comes to no other route of its stage.
    pub is_recorded: bool,
    /// The trash answers it, and no rule.
    pub is_for_trash: bool,
}

impl Route {
    pub const VALIDATE: Self = Self::new("/validate", Stage::Validate);
    pub const MUTATE: Self = Self::new("/mutate", Stage::Mutate);
    pub const GUARD: Self = Self {
        is_recorded: false,
        ..Self::new("/validate/guard", Stage::Validate)
    };
    /// Each entry that an update meets costs it about 7%, so a Pod's meets only one.
    pub const POD_UPDATES: Self = Self {
        validates_too: true,
        ..Self::new("/mutate/pod-updates", Stage::Mutate)
    };
    pub const REQUIRE_NODE_LABELS: Self = Self {
        requires_node_labels: true,
        ..Self::new("/mutate/require-node-labels", Stage::Mutate)
    };
    pub const TRASH: Self = Self {
        is_recorded: false,
        is_for_trash: true,
        ..Self::new("/trash", Stage::Validate)
    };
    pub const ALL: [Self; 6] = [
        Self::VALIDATE,
        Self::MUTATE,
        Self::GUARD,
        Self::POD_UPDATES,
        Self::REQUIRE_NODE_LABELS,
        Self::TRASH,
    ];

    const fn new(path: &'static str, stage: Stage) -> Self {
        Self {
            path,
            stage,
            requires_node_labels: false,
            validates_too: false,
            is_recorded: true,
            is_for_trash: false,
        }
    }
}
