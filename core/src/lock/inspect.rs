//! For operators: who holds a lock and who waits, and taking it from a holder safely.

use std::time::{Duration, SystemTime};

use bytes::Buf;

use super::LockKind;
use crate::connection::{Durability, script};
use crate::keys::Name;
use crate::{Client, Command, Error, Reply, Result};

script!(INSPECT = "lua/inspect.lua");
script!(REVOKE = "lua/revoke.lua");

/// As in `line.lua`.
const LIVENESS_MILLIS: u64 = 3000;

/// A lock at one instant.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct LockState {
    /// `None` while nobody holds it.
    pub kind: Option<LockKind>,
    /// The earliest first.
    pub holders: Vec<Party>,
    /// In the order that they will be served.
    pub waiters: Vec<Party>,
}

impl LockState {
    /// For a semaphore that is held: how many permits it has.
    pub fn permits(&self) -> Option<u64> {
        if let Some(LockKind::Semaphore(permits)) = self.kind { Some(permits) } else { None }
    }
}

/// One who holds a lock or waits for it. Of a holder that is not redkit, only `expires_in` is known.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Party {
    /// Its [`holder`](super::LockOptions::holder) option.
    pub label: Option<String>,
    /// Its machine's name.
    pub host: Option<String>,
    /// Its process id.
    pub process: Option<u32>,
    /// When it got the lock or began to wait, by the server's clock.
    pub since: Option<SystemTime>,
    /// How many of a semaphore's permits it takes. Otherwise 1.
    pub weight: u64,
    /// Whether others may hold the lock beside it.
    pub shared: bool,
    /// What is left of a holder's lease.
    pub expires_in: Option<Duration>,
    /// It can no longer renew.
    pub revoked: bool,
    /// What names it in the lock's records.
    key: Option<String>,
}

fn time_at(micros: u64) -> Option<SystemTime> {
    SystemTime::UNIX_EPOCH.checked_add(Duration::from_micros(micros))
}

impl Party {
    /// From an id or a record: `<key> redkit`, `+` or `!` and the fence, `@<host>/<process>`, a space and the label.
    fn read(record: &[u8], kind: LockKind, weight: u64) -> Self {
        let shared = weight < kind.permits().unwrap_or(1);
        let weight = if kind == LockKind::ReadWrite { 1 } else { weight };
        let ours = || {
            let (key, rest) = str::from_utf8(record).ok()?.split_once(" redkit")?;
            let (session, number) = key.split_once(':')?;
            u128::from_str_radix(session, 16).ok().and(number.parse::<u64>().ok())?;
            let (marks, label) =
                rest.split_once(' ').map_or((rest, None), |(marks, label)| (marks, Some(label)));
            let (grant, place) = marks.split_once('@').unwrap_or((marks, ""));
            let (host, process) = place.rsplit_once('/').unzip();
            Some(Self {
                label: label.map(Into::into),
                host: host.map(Into::into),
                process: process.and_then(|process| process.parse().ok()),
                since: grant.get(1..).and_then(|fence| time_at(fence.parse().ok()?)),
                revoked: grant.starts_with('!'),
                key: Some(key.into()),
                ..Self::default()
            })
        };
        Self { weight, shared, ..ours().unwrap_or_default() }
    }
}

fn take_number(packed: &mut &[u8]) -> Option<u64> {
    packed.try_get_f64().ok().map(|number| number as u64)
}

fn sharers(fields: &[Reply], now: u64) -> Option<(LockKind, Vec<Party>)> {
    let pairs = || fields.chunks_exact(2).filter_map(|pair| pair[0].as_bytes().zip(pair[1].as_bytes()));
    let kind = LockKind::stored(take_number(&mut &pairs().find(|pair| pair.0 == "#")?.1[..])?);
    let holders = pairs().filter(|pair| pair.0 != "#").filter_map(|(_, hold)| {
        let hold = &mut &hold[..];
        let (left, weight) = (take_number(hold)?.checked_sub(now)?, take_number(hold)?);
        Some(Party { expires_in: Some(Duration::from_millis(left)), ..Party::read(hold, kind, weight) })
    });
    Some((kind, holders.collect()))
}

/// `None` for one that counts as dead.
fn waiter(entry: &Reply, now: u64) -> Option<Party> {
    let [id, place, entry] = entry.as_array()? else { return None };
    let numbers: Vec<u64> =
        entry.as_str()?.split_whitespace().map_while(|number| number.parse().ok()).collect();
    let (weight, kind) = (*numbers.get(3).unwrap_or(&1), LockKind::stored(*numbers.get(4).unwrap_or(&0)));
    let party = Party { since: time_at(place.as_count()?), ..Party::read(id.as_bytes()?, kind, weight) };
    (now.saturating_sub(*numbers.first()?) < LIVENESS_MILLIS).then_some(party)
}

fn state(reply: &Reply) -> Option<LockState> {
    let [now, ttl, holders, waiters] = reply.as_array()? else { return None };
    let now = now.as_count()?;
    let (kind, mut holders) = match holders {
        Reply::Array(fields) => sharers(fields, now)?,
        sole => {
            let expires_in = ttl.as_count().map(Duration::from_millis);
            let holder =
                sole.as_bytes().map(|record| Party { expires_in, ..Party::read(record, LockKind::Mutex, 1) });
            (LockKind::Mutex, holder.into_iter().collect())
        }
    };
    holders.sort_by_key(|holder: &Party| holder.since);
    let waiters = waiters.as_array()?.iter().filter_map(|entry| waiter(entry, now)).collect();
    Some(LockState { kind: (!holders.is_empty()).then_some(kind), holders, waiters })
}

impl Client {
    /// Who holds the lock of this name, whatever its kind, and who waits for it.
    pub async fn inspect_lock(&self, name: &str) -> Result<LockState> {
        let name = self.namespace().name("a lock's name", name)?;
        self.lock_state(&name).await.map_err(|error| error.during("inspect lock", &name.key))
    }

    async fn lock_state(&self, name: &Name) -> Result<LockState> {
        let (session, [line, waiters]) =
            (self.session()?, ["line", "waiters"].map(|role| name.companion(role)));
        let invoke = || INSPECT.keys([&name.key, &line, &waiters]);
        let answer = session.calls.run_idempotent(name.slot, Duration::MAX, invoke).await;
        answer.map_err(Error::without_effect)?.value.parse(state)
    }

    /// Stops the lock's present holders from renewing, and returns how many there were. Each is told of the loss
    /// at its next renewal, and the lock passes on when it lets go or its lease runs out. So this never makes
    /// two holders.
    pub async fn revoke_lock(&self, name: &str) -> Result<u64> {
        let name = self.namespace().name("a lock's name", name)?;
        let revoking = async {
            // They are named, so that a repeat cannot hit whoever comes next.
            let holders = self.lock_state(&name).await?.holders;
            let keys: Option<Command> = holders.iter().map(|holder| holder.key.as_deref()).collect();
            let keys =
                keys.ok_or_else(|| Error::invalid("its holder is not redkit, and so cannot be told"))?;
            let invoke = || REVOKE.keys([&name.key]).then_args(&keys).kept_by(Durability::Replicas);
            let session = self.session()?;
            session.calls.run_idempotent(name.slot, Duration::MAX, invoke).await?.value.parse(Reply::as_count)
        };
        revoking.await.map_err(|error| error.during("revoke lock", &name.key))
    }

    /// The names of the locks in this client's namespace that redkit holds or waits for. It walks all the keys.
    pub async fn lock_names(&self) -> Result<Vec<String>> {
        let start = |key: &[u8]| Command::new("GETRANGE").arg(key).int(0).int(63);
        let is_record = |start: &Reply| {
            start.as_bytes().is_some_and(|start| {
                // The cut may fall inside a character of the label.
                Party::read(String::from_utf8_lossy(start).as_bytes(), LockKind::Mutex, 1).key.is_some()
            })
        };
        let totals = |key: &[u8]| Command::new("HSTRLEN").arg(key).arg("#");
        let mut names = self.names_with_companion(&["line"]).await?;
        names.append(&mut self.names_of_type("string", start, is_record).await?);
        names.append(&mut self.names_of_type("hash", totals, |length| *length == Reply::Int(32)).await?);
        Ok(names.into_iter().collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// These are what users have stored.
    #[test]
    fn a_record_is_read_with_or_without_its_details() {
        let read = |record: &str| {
            let party = Party::read(record.as_bytes(), LockKind::Mutex, 1);
            (party.key.is_some(), party.label, party.host.zip(party.process), party.since, party.revoked)
        };
        let (label, place) = (Some("job 7@x/1".to_owned()), Some(("web/1".to_owned(), 42)));
        assert_eq!(read("0a:1 redkit"), (true, None, None, None, false));
        assert_eq!(read("0a:1 redkit job 7@x/1"), (true, label.clone(), None, None, false));
        assert_eq!(read("0a:1 redkit!5@web/1/42 job 7@x/1"), (true, label, place, time_at(5), true));
        assert_eq!(read("not redkit"), (false, None, None, None, false));
    }
}
