//! Every review gets an answer that the API server can use.

#![no_main]

use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use doorward::internals::Offline;
use serde_json::Value;

static SERVER: LazyLock<Offline> = LazyLock::new(|| {
    Offline::new(include_bytes!("../../examples/standard-labels-policy.yaml")).unwrap()
});

fn sound_response(answer: Option<Vec<u8>>) -> Value {
    let mut answer: Value = serde_json::from_slice(&answer.unwrap()).unwrap();
    let response = answer["response"].take();
    assert!(!response["uid"].as_str().unwrap().is_empty());
    let allowed = response["allowed"].as_bool().unwrap();
    assert_eq!(allowed, response["status"]["code"] != 403);
    for warning in response["warnings"].as_array().into_iter().flatten() {
        // The API server drops such a warning whole.
        assert!(!warning.as_str().unwrap().contains(char::is_control));
    }
    response
}

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    if !SERVER.parses(body) {
        return;
    }
    let validated = sound_response(SERVER.validate(body));
    let mutated = sound_response(SERVER.mutate(body));
    assert!(validated["patch"].is_null());
    assert_eq!(mutated["allowed"], true, "adding labels fails open");

    let Ok(mut review) = serde_json::from_slice::<Value>(body) else {
        return;
    };
    assert_eq!(validated["uid"], review["request"]["uid"]);
    let again = |review: &Value| serde_json::to_vec(review).unwrap();
    if let Some(patch) = mutated["patch"].as_str() {
        let patch: json_patch::Patch =
            serde_json::from_slice(&STANDARD.decode(patch).unwrap()).unwrap();
        assert!(
            patch
                .iter()
                .all(|op| op.path().as_str().starts_with("/metadata"))
        );
        json_patch::patch(&mut review["request"]["object"], &patch).unwrap();
        assert!(sound_response(SERVER.mutate(&again(&review)))["patch"].is_null());
    }

    // The ratchet: an update that changes nothing is never refused.
    review["request"]["operation"] = "UPDATE".into();
    review["request"]["oldObject"] = review["request"]["object"].clone();
    assert_eq!(
        sound_response(SERVER.validate(&again(&review)))["allowed"],
        true
    );
});
