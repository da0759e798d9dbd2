//! Showing holders and waiters: `redkit lock list` and `show`.

use redkit::{LockState, Party};
use serde_json::{Value, json};

use crate::survey::{age, is_in_use, longest};
use crate::{Format, Result, output, text};

pub const HEADER: [&str; 6] = ["LOCK", "KIND", "HELD FOR", "WAITERS", "WAITED", "HOLDER"];

fn who(party: &Party) -> String {
    let place = party.host.as_ref().map(|host| match party.process {
        Some(process) => format!("{host} pid {process}"),
        None => host.clone(),
    });
    let who = match (&party.label, place) {
        (Some(label), Some(place)) => format!("{label} on {place}"),
        (label, place) => label.clone().or(place).unwrap_or("a client other than redkit".into()),
    };
    if party.revoked { format!("(revoked) {who}") } else { who }
}

/// Names the one that has held it longest.
pub fn holders(lock: &LockState) -> String {
    match (lock.holders.first(), lock.holders.len()) {
        (None, _) => "nobody".into(),
        (Some(only), 1) => who(only),
        (Some(first), all) => format!("{} and {} more", who(first), all - 1),
    }
}

pub fn row(name: &str, lock: &LockState) -> [String; 6] {
    let [held, waited] = [&lock.holders, &lock.waiters].map(|parties| text::span(longest(parties)));
    let kind = lock.kind.map_or("-".into(), |kind| kind.to_string());
    [name.into(), kind, held, lock.waiters.len().to_string(), waited, holders(lock)]
}

pub fn to_json(name: &str, lock: &LockState) -> Value {
    let party = |party: &Party| {
        json!({
            "label": party.label,
            "host": party.host,
            "process": party.process,
            "since": party.since.map(text::time),
            "seconds": age(party).map(|age| age.as_secs_f64()),
            "expires_in_seconds": party.expires_in.map(|left| left.as_secs_f64()),
            "weight": party.weight,
            "shared": party.shared,
            "revoked": party.revoked,
        })
    };
    let [holders, waiters] =
        [&lock.holders, &lock.waiters].map(|all| Value::from_iter(all.iter().map(party)));
    let kind = lock.kind.map(|kind| kind.to_string());
    json!({ "lock": name, "kind": kind, "permits": lock.permits(), "holders": holders, "waiters": waiters })
}

pub fn list(locks: &[(String, LockState)], format: Format) -> Result {
    match format {
        Format::Text => output::table(HEADER, locks.iter().map(|(name, lock)| row(name, lock))),
        Format::Json => locks.iter().try_for_each(|(name, lock)| output::json(to_json(name, lock))),
    }
}

pub fn show(name: &str, lock: &LockState, format: Format) -> Result {
    if format == Format::Json {
        return output::json(to_json(name, lock));
    }
    if !is_in_use(lock) {
        return output::line(format_args!("{name:?} is free"));
    }
    let row = |role: &str, party: &Party| {
        let share = match lock.permits() {
            Some(permits) => format!("{} of {permits}", party.weight),
            None if party.shared => "shared".into(),
            None => "exclusive".into(),
        };
        [role.into(), share, text::span(age(party)), text::span(party.expires_in), who(party)]
    };
    let holders = lock.holders.iter().map(|party| row("holds", party));
    let waiters = lock.waiters.iter().map(|party| row("waits", party));
    output::table(["ROLE", "SHARE", "FOR", "EXPIRES IN", "WHO"], holders.chain(waiters))
}
