//! Measures the real binary, on Linux: `cargo bench --bench system -- [PART]`.
//!
//! | part | measures |
//! |---|---|
//! | `compare` (the default) | CPU per review and memory, beside nginx and a kube-typed handler; needs h2load and nginx |
//! | `burst` | how many of 2,000 Pods miss their node labels; needs kube-scheduler |
//! | `check` | `doorward check` on 10,000 and 100,000 objects |
//! | `doctor` | `doctor --all` on 100 webhooks |
//! | `heavy` | memory and delays with the largest objects and requests |
//! | `idle` | an idle replica's memory in a cluster |
//! | `label` | `owners`, `audit` and `label` on 50,000 objects |
//! | `latency` | what a write costs on a real API server, beside no webhook and a bare one |
//! | `repair` | how soon a damaged Secret or entry is repaired |
//! | `scale` | memory and start-up on a full API server, then a ten-minute soak |
//! | `trash` | how soon 1,000 deleted claims are held, and the memory for 10,000 volumes |

mod baseline;
mod burst;
mod check;
mod compare;
mod doctor;
mod heavy;
mod idle;
mod label;
mod latency;
mod repair;
#[path = "../reviews/mod.rs"]
mod reviews;
mod scale;
#[path = "../../tests/server/support/mod.rs"]
#[expect(dead_code, reason = "the tests use more of it")]
mod support;
mod trash;
mod usage;

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let words: Vec<_> = arguments
        .iter()
        .map(String::as_str)
        .filter(|word| *word != "--bench")
        .collect();
    match words[..] {
        // `cargo test --all-targets` runs benchmarks too, unoptimised.
        [] if arguments.is_empty() => {}
        [] | ["compare"] => compare::run(),
        ["burst"] => burst::run(),
        ["heavy"] => heavy::run(),
        ["check"] => check::run(),
        ["doctor"] => doctor::run(),
        ["idle"] => idle::run(),
        ["label"] => label::run(),
        ["latency"] => latency::run(),
        ["repair"] => repair::run(),
        ["scale"] => scale::run(),
        ["trash"] => trash::run(),
        ["baseline", port, certs] => baseline::serve(port.parse().unwrap(), certs.as_ref()),
        _ => panic!(
            "the parts are compare, burst, check, doctor, heavy, idle, label, latency, repair, scale and trash"
        ),
    }
}
