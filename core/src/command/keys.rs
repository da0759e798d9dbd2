//! Which keys a command touches, and how: from the table, or else from the server.

use bytes::Bytes;

use super::{Word, table};
use crate::connection::{Request, Router, Slot};
use crate::{Command, Error, Reply, Result};

/// A command's row in the table. Its keys are every `step`th argument from `first`, but for the last `trailing`.
pub(super) struct Facts {
    pub writes: bool,
    pub holds: Option<&'static str>,
    pub first: usize,
    /// `None` if they run to the end.
    pub count: Option<usize>,
    pub step: usize,
    pub trailing: usize,
}

pub struct Access {
    pub keys: Vec<Bytes>,
    /// Whether it can change anything, or reads what no key stands for.
    pub writes: bool,
    /// The type that its first key must have.
    pub holds: Option<&'static str>,
}

impl Facts {
    fn keys<'a>(&self, args: impl Iterator<Item = &'a [u8]> + Clone) -> impl Iterator<Item = &'a [u8]> {
        let end =
            if self.trailing > 0 { args.clone().count().saturating_sub(self.trailing) } else { usize::MAX };
        args.take(end).skip(self.first).step_by(self.step).take(self.count.unwrap_or(usize::MAX))
    }
}

/// A command's keys, as far as they can be told without asking. A wrong guess costs a redirection.
pub fn keys_for_routing<'a>(args: impl Iterator<Item = &'a [u8]> + Clone) -> Vec<&'a [u8]> {
    let name = Word::from_name(args.clone().next().unwrap_or_default());
    match table::facts(name.shown()) {
        Some(facts) => facts.keys(args).collect(),
        None if name.shown().starts_with("EVAL") || name.shown().starts_with("FCALL") => {
            let count = args.clone().nth(2).and_then(|count| str::from_utf8(count).ok()?.parse().ok());
            args.skip(3).take(count.unwrap_or(0)).collect()
        }
        None => args.skip(1).take(1).collect(),
    }
}

/// The slot of keys that commit together, which on a Cluster must be the same for all.
#[derive(Default)]
pub struct OneSlot(Option<(Slot, Bytes)>);

impl OneSlot {
    pub fn add(&mut self, router: &Router, key: &[u8]) -> Result<()> {
        if !router.endpoint.is_cluster() {
            return Ok(());
        }
        let (slot, first) = self.0.get_or_insert_with(|| (Slot::of(key), Bytes::copy_from_slice(key)));
        if *slot == Slot::of(key) {
            return Ok(());
        }
        let [first, key] = [first, key].map(String::from_utf8_lossy);
        Err(Error::invalid(format!(
            "on a Cluster, whatever commits together must be in one slot, and {first:?} and {key:?} are not; give \
             their names the same hash tag, as in \"{{ada}}:balance\" and \"{{ada}}:orders\""
        )))
    }

    pub fn slot(&self) -> Slot {
        self.0.as_ref().map_or(Slot::ANY, |(slot, _)| *slot)
    }
}

pub async fn access(router: &Router, command: &Command) -> Result<Access> {
    let name = Word::of(command);
    if let Some(facts) = table::facts(name.shown()) {
        let keys = facts.keys(command.args()).map(Bytes::copy_from_slice).collect();
        return Ok(Access { keys, writes: facts.writes, holds: facts.holds });
    }
    let mut request = Request::builder();
    // From Redis 7, a subcommand has flags of its own.
    let subcommand = [name.shown().as_bytes(), b"|", command.args().nth(1).unwrap_or_default()].concat();
    request.push(&[&Command::new("COMMAND").arg("INFO").arg(name.shown()).arg(subcommand)]);
    request.push(&[&Command::new("COMMAND").arg("GETKEYS"), command]);
    let mut replies = router.read(Slot::ANY, request.finish()).await?.into_iter();
    let info = replies.next().unwrap_or(Reply::Nil).into_result()?;
    let mut flags = info
        .as_array()
        .unwrap_or_default()
        .iter()
        .filter_map(|entry| entry.as_array()?.get(2)?.as_array())
        .flatten();
    // A command with no keys gets an error here, and a malformed one gets its own when it runs.
    let listed = replies.next().unwrap_or(Reply::Nil);
    let keys: Vec<_> =
        listed.as_array().unwrap_or_default().iter().filter_map(Reply::as_bytes).cloned().collect();
    let reads = !keys.is_empty() && flags.any(|flag| flag.as_str() == Some("readonly"));
    Ok(Access { keys, writes: !reads, holds: None })
}
