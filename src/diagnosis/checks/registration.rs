//! Checks on what the configurations hold.

use jiff::Timestamp;

use crate::diagnosis::fixes::{Site, create_configurations};
use crate::diagnosis::symptom::Symptom;
use crate::diagnosis::{Bundle, Cause, Check, Observations, Registration};
use crate::text::{counted, quoted, shell_word};

pub fn configurations(seen: &Observations, site: &Site) -> Check {
    const NAME: &str = "configurations";
    let found = match &seen.registration {
        Ok(found) => found,
        Err(reason) => return Check::unread(NAME, reason),
    };
    let fault =
        |cause, detail: &str| Check::failed(NAME, cause, detail, site.fix(Cause::NotRegistered));
    match &found.addresses[..] {
        _ if !found.missing.is_empty() => Check::failed(
            NAME,
            Cause::NotRegistered,
            format!(
                "there is no {} named {}",
                found.missing.join(" and no "),
                quoted(&seen.name)
            ),
            create_configurations(&found.missing, &seen.name),
        ),
        [] => fault(
            Cause::NotRegistered,
            "both exist, but are empty: no replica has filled them in",
        ),
        [first, second, ..] => fault(
            Cause::WrongBackend,
            &format!("the entries point at both {first} and {second}"),
        ),
        _ if !found.has_probe => fault(
            Cause::NotRegistered,
            "the probe's entry is missing, or the entries were edited",
        ),
        _ if found.bundles.len() > 1 => fault(
            Cause::UntrustedCertificate,
            "the entries hold different CA bundles",
        ),
        [address] if !found.has_rules => fault(
            Cause::NotRegistered,
            &format!(
                "only the probe is registered, at {address}: nothing is checked until a self-check has passed"
            ),
        ),
        [address] => Check::passed(NAME, format!("both point at {address}")),
    }
}

pub fn ca_bundle(bundle: &Bundle, now: Timestamp, site: &Site, is_trusted: bool) -> Check {
    const NAME: &str = "ca-bundle";
    let fault = |symptom: Symptom, detail: String| {
        Check::failed(NAME, symptom.cause(), detail, site.fix_for(symptom))
    };
    let authorities = match bundle {
        Bundle::Authorities(authorities) => authorities,
        Bundle::Empty if is_trusted => {
            return Check::passed(NAME, "empty, so the API server's own roots apply");
        }
        Bundle::Empty => {
            return fault(
                Symptom::Plain(Cause::UntrustedCertificate),
                "caBundle is empty".to_owned(),
            );
        }
        Bundle::Unreadable => {
            return fault(
                Symptom::BundleNotPem,
                "caBundle holds no certificate".to_owned(),
            );
        }
    };
    let valid = authorities
        .iter()
        .filter(|ca| is_trusted || ca.not_before <= now && now < ca.not_after);
    let early = authorities
        .iter()
        .map(|ca| ca.not_before)
        .filter(|start| now < *start)
        .min();
    match (valid.map(|ca| ca.not_after).max(), early) {
        (Some(end), _) => Check::passed(
            NAME,
            format!("{}, valid until {end}", counted(authorities.len(), "CA")),
        ),
        (None, Some(start)) => fault(
            Symptom::NotYetValid,
            format!("the CA is not valid yet, only from {start}, which means clock skew"),
        ),
        (None, None) => {
            let end = authorities
                .iter()
                .map(|ca| ca.not_after)
                .max()
                .unwrap_or(now);
            fault(
                Symptom::Plain(Cause::ExpiredCertificate),
                format!("the CA expired at {end}"),
            )
        }
    }
}

pub fn failure_mode(found: &Registration, seen: &Observations) -> Check {
    const NAME: &str = "failure-mode";
    let modes = found.modes;
    let command = |mode| {
        format!(
            "\n  doorward failure-mode {mode} --name {}",
            shell_word(&seen.name)
        )
    };
    if let Some(text) = &found.unreadable_switch {
        let detail = format!(
            "the switch says {}, which is not open, guarded or closed, and is ignored",
            quoted(text)
        );
        return Check::failed(
            NAME,
            Cause::Unknown,
            detail,
            format!("Set it again:{}", command("default")),
        );
    }
    let origin = if modes.switch.is_some() {
        "the switch"
    } else {
        "the flag"
    };
    let (asked, in_force) = (modes.asked(), modes.in_force);
    match modes.gap() {
        Some(gap) if modes.is_waiting() => Check::failed(
            NAME,
            Cause::NotRegistered,
            format!(
                "{gap}: {origin} asks for {asked}, but writes fail {in_force} until a self-check has passed"
            ),
            "A running replica carries it out as soon as the API server can reach it.",
        ),
        Some(_) => Check::failed(
            NAME,
            Cause::Unknown,
            format!("{origin} asks for {asked}, but writes still fail {in_force}"),
            format!(
                "That takes a running replica. To open it without one:{}",
                command("open")
            ),
        ),
        None => Check::passed(NAME, format!("{in_force}, as {origin} asks")),
    }
}
