//! The reviews that the benchmarks send.

/// A StatefulSet's create, exactly as a 1.34 API server sent it.
const TYPICAL: &str = include_str!("typical.json");

pub fn typical() -> Vec<u8> {
    TYPICAL.into()
}

pub fn refused() -> Vec<u8> {
    TYPICAL.replace("50Gi", "500m").into()
}

/// Grown to 1 MB by environment variables.
pub fn large() -> Vec<u8> {
    let variables: String = (0..18_800)
        .map(|n| format!(r#"{{"name":"SETTING_{n:05}","value":"value-{n:05}-abcdef"}},"#))
        .collect();
    TYPICAL
        .replace(r#""env":["#, &format!(r#""env":[{variables}"#))
        .into()
}
