//! A quantity's shortest spelling reads back as itself, and agrees with floating point.

#![no_main]

use doorward::internals::quantity;

/// The amount, by a route that shares nothing with the real parser.
fn roughly(text: &str) -> Option<f64> {
    let binary = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"].into_iter().zip(1..);
    let decimal = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
    let mut units = (binary.map(|(suffix, power)| (suffix, 1024_f64.powi(power))))
        .chain(decimal.into_iter().zip((-3..).map(|p| 1000_f64.powi(p))));
    units.find_map(|(suffix, unit)| Some(text.strip_suffix(suffix)?.parse::<f64>().ok()? * unit))
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Some(shortest) = quantity(text) else {
        return;
    };
    assert_eq!(quantity(&shortest).as_ref(), Some(&shortest));
    assert_eq!(quantity(&format!(" {text} ")).as_ref(), Some(&shortest));

    // Outside this range the API server rounds, caps or wraps.
    if let Some(expected) = roughly(text).filter(|amount| (1.0..9e18).contains(&amount.abs())) {
        let amount = roughly(&shortest).unwrap();
        assert!((amount / expected - 1.0).abs() < 1e-8, "{shortest}");
    }
});
