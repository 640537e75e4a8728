//! Checks on what the configurations hold.

use jiff::Timestamp;

use crate::diagnosis::Cause::{
    ExpiredCertificate, NotRegistered, Unknown, UntrustedCertificate, WrongBackend,
};
use crate::diagnosis::fixes::{Site, create_configurations};
use crate::diagnosis::{Bundle, Check, Observations, Registration, Symptom};
use crate::text::{counted, quoted, shell_word};

pub fn configurations(seen: &Observations, site: &Site) -> Check {
    const NAME: &str = "configurations";
    let found = match &seen.registration {
        Ok(found) => found,
        Err(reason) => return Check::unread(NAME, reason),
    };
    if !found.missing.is_empty() {
        let (kinds, name) = (found.missing.join(" and no "), quoted(&seen.name));
        let detail = format!("there is no {kinds} named {name}");
        let fix = create_configurations(&found.missing, &seen.name);
        return Check::failed(NAME, NotRegistered, detail, fix);
    }
    let fault = |cause, detail: &str| Check::failed(NAME, cause, detail, site.fix(NotRegistered));
    match &found.addresses[..] {
        [] => fault(
            NotRegistered,
            "both exist, but are empty: no replica has filled them in",
        ),
        [first, second, ..] => fault(
            WrongBackend,
            &format!("the entries point at both {first} and {second}"),
        ),
        _ if !found.has_probe => fault(
            NotRegistered,
            "the probe's entry is missing, or the entries were edited",
        ),
        _ if found.bundles.len() > 1 => fault(
            UntrustedCertificate,
            "the entries hold different CA bundles",
        ),
        [address] if !found.has_rules => fault(
            NotRegistered,
            &format!(
                "only the probe is registered, at {address}: nothing is checked until a self-check has passed"
            ),
        ),
        [address] => Check::passed(NAME, format!("both point at {address}")),
    }
}

pub fn ca_bundle(bundle: &Bundle, now: Timestamp, site: &Site, is_trusted: bool) -> Check {
    const NAME: &str = "ca-bundle";
    let all = match bundle {
        Bundle::Authorities(all) => all,
        Bundle::Empty if is_trusted => {
            return Check::passed(NAME, "empty, so the API server's own roots apply");
        }
        Bundle::Empty => return site.fault(NAME, UntrustedCertificate, "caBundle is empty"),
        Bundle::Unreadable => {
            return site.fault(NAME, Symptom::BundleNotPem, "caBundle holds no certificate");
        }
    };
    let dates = all.iter().map(|ca| ca.not_before..ca.not_after);
    let valid = dates.clone().filter(|it| is_trusted || it.contains(&now));
    let starts = dates.clone().map(|it| it.start);
    if let Some(end) = valid.map(|it| it.end).max() {
        let count = counted(all.len(), "CA");
        Check::passed(NAME, format!("{count}, valid until {end}"))
    } else if let Some(start) = starts.filter(|start| now < *start).min() {
        let detail = format!("the CA is not valid yet, only from {start}, which means clock skew");
        site.fault(NAME, Symptom::NotYetValid, detail)
    } else {
        let end = dates.map(|it| it.end).max().unwrap_or(now);
        site.fault(NAME, ExpiredCertificate, format!("the CA expired at {end}"))
    }
}

pub fn failure_mode(found: &Registration, name: &str) -> Check {
    const NAME: &str = "failure-mode";
    let (modes, name) = (found.modes, shell_word(name));
    let (asked, in_force) = (modes.asked(), modes.in_force);
    let origin = modes.switch.map_or("the flag", |_| "the switch");
    let (cause, detail, fix) = match (found.unreadable_switch.as_deref().map(quoted), modes.gap()) {
        (Some(text), _) => (
            Unknown,
            format!("the switch says {text}, which is not open, guarded or closed, and is ignored"),
            format!("Set it again:\n  doorward failure-mode default --name {name}"),
        ),
        (_, Some(gap)) if modes.is_waiting() => (
            NotRegistered,
            format!(
                "{gap}: {origin} asks for {asked}, but writes fail {in_force} until a self-check has passed"
            ),
            "A running replica carries it out as soon as the API server can reach it.".to_owned(),
        ),
        (_, Some(_)) => (
            Unknown,
            format!("{origin} asks for {asked}, but writes still fail {in_force}"),
            format!(
                "That takes a running replica. To open it without one:\n  doorward failure-mode open --name {name}"
            ),
        ),
        (_, None) => return Check::passed(NAME, format!("{in_force}, as {origin} asks")),
    };
    Check::failed(NAME, cause, detail, fix)
}
