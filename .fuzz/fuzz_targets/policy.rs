//! A policy is refused in one printable line, or else it works and spares kube-system.

#![no_main]

use doorward::internals::Offline;
use serde_json::Value;

const REVIEW: &str = include_str!("../../examples/refused-review.json");

fn allows(answer: Option<Vec<u8>>) -> bool {
    let answer: Value = serde_json::from_slice(&answer.unwrap()).unwrap();
    answer["response"]["allowed"].as_bool().unwrap()
}

libfuzzer_sys::fuzz_target!(|policy: &[u8]| match Offline::new(policy) {
    Err(message) => assert!(!message.is_empty() && !message.contains(char::is_control)),
    Ok(server) => {
        assert!(allows(server.mutate(REVIEW.as_bytes())));
        let in_kube_system = REVIEW.replace("shop", "kube-system");
        assert!(allows(server.validate(in_kube_system.as_bytes())));
    }
});
