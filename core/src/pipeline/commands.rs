//! A list of commands, encoded once and ready to be cut into requests.

use std::ops::Range;
use std::time::Duration;

use bytes::Bytes;

use crate::command::{Kind, Word};
use crate::connection::{Request, args_of};
use crate::{Command, Error, ErrorKind, Reply, Result};

#[derive(Default)]
pub struct CommandList {
    encoded: Vec<u8>,
    /// Where each command ends.
    ends: Vec<usize>,
    /// The longest that any of them may block.
    blocks: Option<Duration>,
    /// The first that was refused, which spoils the whole list.
    refused: Option<Error>,
}

pub struct Encoded {
    bytes: Bytes,
    ends: Vec<usize>,
    pub blocks: Option<Duration>,
}

impl CommandList {
    /// `with_source` turns an `EVALSHA` into an `EVAL`, if it can.
    pub fn push(&mut self, command: &Command, with_source: impl FnOnce(&Command) -> Option<Command>) {
        let (name, mut whole) = (Word::of(command), None);
        match Kind::of(&name, command) {
            Ok(Kind::Blocks(limit)) => self.blocks = self.blocks.max(Some(limit)),
            // A second try after NOSCRIPT would run out of order, so the source goes along.
            Ok(Kind::RunsLoadedScript) => whole = with_source(command),
            Ok(Kind::Prompt | Kind::LoadsScript) => {}
            Err(error) => _ = self.refused.get_or_insert(error.during("command", name.shown())),
        }
        self.push_prompt(whole.as_ref().unwrap_or(command));
    }

    /// For a command that is known to need no special care.
    pub fn push_prompt(&mut self, command: &Command) {
        command.encode(&mut self.encoded);
        self.ends.push(self.encoded.len());
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn bytes(&self) -> usize {
        self.encoded.len()
    }

    pub fn finish(self) -> Result<Encoded> {
        let Self { encoded, ends, blocks, refused } = self;
        refused.map_or(Ok(Encoded { bytes: encoded.into(), ends, blocks }), Err)
    }
}

impl Encoded {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    fn start(&self, index: usize) -> usize {
        index.checked_sub(1).map_or(0, |before| self.ends[before])
    }

    pub fn request(&self, range: Range<usize>) -> Request {
        Request::from_parts([self.bytes.slice(self.start(range.start)..self.start(range.end))], range.len())
    }

    /// How many commands from `first` on lie wholly within `bytes`.
    pub fn within(&self, first: usize, bytes: usize) -> usize {
        self.ends[first..].partition_point(|&end| end - self.start(first) <= bytes)
    }

    pub fn args(&self, index: usize) -> impl Iterator<Item = &[u8]> + Clone {
        args_of(&self.bytes[self.start(index)..self.ends[index]])
    }

    /// The error for when none of them could be sent.
    pub fn unsent(&self, cause: Error) -> Error {
        if !cause.is_outage() {
            return cause;
        }
        self.verdict(vec![super::never_sent(&cause); self.len()], true).err().unwrap_or(cause)
    }

    /// Fails, with all the replies attached, if the connection was lost or, when `strict`, a command failed.
    pub fn verdict(&self, replies: Vec<Reply>, strict: bool) -> Result<Vec<Reply>> {
        let errors =
            || replies.iter().enumerate().filter_map(|(index, reply)| Some((index, reply.as_error()?)));
        let lost = |(_, error): &(usize, &Error)| error.is_outage() && error.server_code().is_none();
        let (total, ran) = (replies.len(), replies.len() - errors().filter(lost).count());
        let summary = if let Some((_, cause)) = errors().find(lost) {
            let unknown = errors().filter(|(_, error)| error.kind() == ErrorKind::OutcomeUnknown).count();
            let kind = if ran + unknown > 0 { ErrorKind::OutcomeUnknown } else { ErrorKind::Unavailable };
            let counts = format!(
                "{ran} commands ran, {unknown} may have and {} were never sent",
                total - ran - unknown
            );
            cause.clone().with_kind(kind).context(counts)
        } else if let Some((index, error)) = errors().next().filter(|_| strict) {
            let (name, applied) =
                (Word::from_name(self.args(index).next().unwrap_or_default()), total - errors().count());
            // `Unavailable`, for a server that was busy, would say that all of it is safe to repeat.
            let kind = if applied > 0 { ErrorKind::ServerError } else { error.kind() };
            let which = format!(
                "command {} of {total} ({:?}) failed, and {applied} were applied",
                index + 1,
                name.shown()
            );
            error.clone().with_kind(kind).context(which)
        } else {
            return Ok(replies);
        };
        Err(summary.with_replies(replies))
    }
}
