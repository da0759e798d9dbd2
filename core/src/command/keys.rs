//! Which keys a command touches, and how: from the table, or else from the server.

use bytes::Bytes;

use super::{Word, table};
use crate::connection::{Request, Router, Slot};
use crate::{Command, Reply, Result};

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

pub async fn access(router: &Router, command: &Command) -> Result<Access> {
    let name = Word::of(command);
    if let Some(Facts { writes, holds, first, count, step, trailing }) = table::facts(name.shown()) {
        let args = command.args().take(command.len().saturating_sub(trailing)).skip(first).step_by(step);
        let keys = args.take(count.unwrap_or(usize::MAX)).map(Bytes::copy_from_slice).collect();
        return Ok(Access { keys, writes, holds });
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
