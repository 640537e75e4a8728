//! Parsing, each rule and the patch, without a network: `cargo bench --bench rules`.

mod reviews;

use std::hint::black_box;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use doorward::internals::{Offline, quantity};

fn parsing(criterion: &mut Criterion) {
    let server = Offline::new(b"").unwrap();
    let mut group = criterion.benchmark_group("parse");
    for (name, review) in [("typical", reviews::typical()), ("1 MB", reviews::large())] {
        assert!(server.parses(&review));
        group.throughput(Throughput::Bytes(review.len() as u64));
        group.bench_function(name, |bench| {
            bench.iter(|| server.parses(black_box(&review)))
        });
    }
    group.finish();
    criterion.bench_function("parse/quantity", |bench| {
        bench.iter(|| quantity(black_box("1.5Gi")))
    });
}

/// Each includes the parsing and the response, so a rule costs the difference to `no rule`.
fn rules(criterion: &mut Criterion) {
    const NO_LABELS: &str = "ownership: {labels: {}}";
    const NO_CLAIMS: &str = "volumeClaims: {action: off}";
    const NO_NODE_LABELS: &str = "nodeLabels: {action: off}";
    let (typical, refused) = (reviews::typical(), reviews::refused());
    let [validate, mutate] = [Offline::validate, Offline::mutate];
    for (name, policy, stage, review, expected) in [
        (
            "no rule",
            [NO_CLAIMS, NO_NODE_LABELS, NO_LABELS].join("\n"),
            validate,
            &typical,
            r#""allowed":true"#,
        ),
        (
            "node-labels",
            [NO_CLAIMS, NO_LABELS].join("\n"),
            validate,
            &typical,
            r#""allowed":true"#,
        ),
        (
            "volume-claims",
            [NO_NODE_LABELS, NO_LABELS].join("\n"),
            validate,
            &typical,
            r#""allowed":true"#,
        ),
        (
            "ownership and its patch",
            String::new(),
            mutate,
            &typical,
            "JSONPatch",
        ),
        (
            "a refusal",
            String::new(),
            validate,
            &refused,
            r#""allowed":false"#,
        ),
    ] {
        let server = Offline::new(policy.as_bytes()).unwrap();
        assert!(
            String::from_utf8(stage(&server, review).unwrap())
                .unwrap()
                .contains(expected)
        );
        criterion.bench_function(&format!("answer/{name}"), |bench| {
            bench.iter(|| stage(&server, black_box(review)))
        });
    }
}

criterion_group!(benches, parsing, rules);
criterion_main!(benches);
