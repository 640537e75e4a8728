//! Durations as people write them.

use std::time::Duration;

use jiff::{Span, SpanRelativeTo};

const LONGEST: Duration = Duration::from_secs(36_500 * 86_400);

/// Reads `20s`, `1h30m` or `365d`.
pub fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    let span = if text == "0" { "0s" } else { text }.parse::<Span>();
    let total = span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    let total = (total.ok().and_then(|total| Duration::try_from(total).ok()))
        .filter(|_| !text.contains(['.', ',']))
        .ok_or("write a whole number and a unit (ms, s, m, h or d), such as 20s, 12h or 365d")?;
    match total > LONGEST {
        true => Err("it must be at most 36500d"),
        false => Ok(total),
    }
}

/// Gives the two largest units, as kubectl does: `6d23h`, `9m58s` or `0s`.
pub fn short_duration(duration: Duration) -> String {
    let seconds = duration.as_secs();
    let parts = [
        (seconds / 86_400, 'd'),
        (seconds / 3600 % 24, 'h'),
        (seconds / 60 % 60, 'm'),
        (seconds % 60, 's'),
    ];
    let largest = parts.iter().skip_while(|(count, _)| *count == 0).take(2);
    let shown = largest.filter(|(count, _)| *count > 0);
    match seconds {
        0 => "0s".to_owned(),
        _ => String::from_iter(shown.map(|(count, unit)| format!("{count}{unit}"))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_duration_has_two_units_and_never_promises_more() {
        let shown = [0, 59, 598, 86_430, 604_799].map(Duration::from_secs);
        assert_eq!(
            shown.map(short_duration),
            ["0s", "59s", "9m58s", "1d", "6d23h"]
        );
    }
}
