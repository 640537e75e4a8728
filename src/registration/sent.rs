//! The writes that the rules want to be sent.

use crate::cel::{
    Expr, USER, Watch, changes, changes_by_table, finds, for_each_kind, is_operation, literal,
};
use crate::kinds::Kind;
use crate::policy::Policy;
use crate::rules::{Hook, Operations};

/// The writes of one kind that some rule has an interest in.
#[derive(Clone, PartialEq)]
pub struct Sent<'a> {
    pub kind: &'a Kind,
    pub operations: Operations,
    /// One is sent if one of these holds, or if it changes one of `watches`.
    on_create: Vec<Expr>,
    on_update: Vec<Expr>,
    watches: Vec<Watch>,
}

impl<'a> Sent<'a> {
    pub fn all(policy: &'a Policy, hook: Hook, is_closed: bool) -> Vec<Self> {
        let kinds = policy.kinds.all().iter();
        let all = kinds.map(|kind| Self::of(policy, kind, hook, is_closed));
        all.flat_map(|sent| sent.by_operation(hook)).collect()
    }

    /// What the mutating entries send. One call makes all additions to a Pod that is created on its
    /// node, for which no user is exempt.
    pub fn for_additions(policy: &'a Policy) -> Vec<Self> {
        let all = policy.kinds.all().iter().map(|kind| {
            let mut sent = Self::of(policy, kind, Hook::Add, false);
            for reason in sent.on_create.iter_mut().chain(&mut sent.on_update) {
                *reason = reason.clone().and(!is_exempt(policy));
            }
            if kind.is("", "Pod") {
                sent.on_create
                    .extend(Self::of(policy, kind, Hook::Placement, false).on_create);
            }
            sent
        });
        all.flat_map(|sent| sent.by_operation(Hook::Add)).collect()
    }

    fn of(policy: &Policy, kind: &'a Kind, hook: Hook, is_closed: bool) -> Self {
        let (mut on_create, mut on_update, mut watches) = (Vec::new(), Vec::new(), Vec::new());
        for interest in policy.rules().filter_map(|rule| rule.interest(hook, kind)) {
            on_create.extend(is_closed.then_some(interest.if_closed));
            on_create.push(interest.on_create);
            on_update.push(interest.on_update);
            watches.extend(interest.watches);
        }
        if kind.is("", "Pod") && kind.has_builtin_schema() {
            // No update changes what a rule reads of its spec, and few Pods have anything else.
            let ([has_any, in_spec], [is_changed, _]) = (finds(&watches), changes(&watches));
            on_update.push(has_any.clone().and(is_changed));
            on_create.extend([has_any, in_spec]);
            watches.clear();
        } else if kind.has_builtin_schema() {
            on_create.extend(finds(&watches));
            on_update.extend(changes(&watches));
            watches.clear();
        }
        for reasons in [&mut on_create, &mut on_update] {
            reasons.retain(|reason| *reason != Expr::NEVER);
        }
        Self {
            kind,
            operations: if hook == Hook::Placement {
                Operations::Create
            } else {
                Operations::Both
            },
            on_create,
            on_update,
            watches,
        }
    }

    /// An entry without conditions is much the cheapest, so some creates and updates each have one.
    fn by_operation(self, hook: Hook) -> impl Iterator<Item = Self> {
        let is_split =
            self.kind.is("", "Pod") || hook == Hook::Add && self.kind.is("apps", "StatefulSet");
        let parts = if is_split && self.watches.is_empty() {
            let (mut creates, mut updates) = (self.clone(), self);
            (creates.operations, creates.on_update) = (Operations::Create, Vec::new());
            (updates.operations, updates.on_create) = (Operations::Update, Vec::new());
            vec![creates, updates]
        } else {
            vec![self]
        };
        let has_reason =
            |sent: &Self| sent.on_create.len() + sent.on_update.len() + sent.watches.len() > 0;
        parts.into_iter().filter(has_reason)
    }
}

/// Whether the write is one to send.
pub fn has_reason(kinds: &[Sent]) -> Expr {
    let are_all = |operations| kinds.iter().all(|sent| sent.operations == operations);
    let on = |operation: Operations, reasons: for<'s> fn(&'s Sent) -> &'s [Expr]| {
        let all = kinds.iter().flat_map(|sent| {
            reasons(sent)
                .iter()
                .map(|reason| (sent.kind, reason.clone()))
        });
        let is_operation = Expr::any(operation.names().iter().map(|name| is_operation(name)));
        let holds = for_each_kind(kinds.len(), all);
        if are_all(operation) {
            holds
        } else {
            is_operation.and(holds)
        }
    };
    let watched = kinds.iter().filter(|sent| !sent.watches.is_empty());
    let watches = Vec::from_iter(watched.map(|sent| (sent.kind, &*sent.watches)));
    Expr::any([
        on(Operations::Create, |sent| &sent.on_create),
        on(Operations::Update, |sent| &sent.on_update),
        changes_by_table(&watches).finished(),
    ])
}

pub fn is_exempt(policy: &Policy) -> Expr {
    let exempt = &policy.file.exempt;
    let is_among = |name: &str, names: &[String]| {
        (!names.is_empty()).then(|| Expr::new(format!("{name} in {}", literal(names))))
    };
    let in_group = is_among("g", &exempt.groups)
        .map(|test| Expr::exists("request.userInfo.?groups.orValue([])", "g", test));
    Expr::any(is_among(USER, &exempt.users).into_iter().chain(in_group))
}
