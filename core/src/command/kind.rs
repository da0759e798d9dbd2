//! What a command does to the connection that it runs on.

use std::time::Duration;

use crate::limits::MAX_DURATION;
use crate::{Command, Error, Result};

/// A command's name in upper case, kept on the stack. No name that matters here is longer.
pub struct Word {
    letters: [u8; 24],
    length: usize,
    is_one_word: bool,
}

impl Word {
    /// Keeps only the first word: the rest of a command typed as one string may be a secret.
    pub fn of(command: &Command) -> Self {
        Self::from_name(command.args().next().unwrap_or_default())
    }

    pub fn from_name(name: &[u8]) -> Self {
        let word = name.split(u8::is_ascii_whitespace).next().unwrap_or_default();
        let (mut letters, length) = ([0; 24], word.len().min(24));
        letters[..length].copy_from_slice(&word[..length]);
        letters.make_ascii_uppercase();
        Self { letters, length, is_one_word: !word.is_empty() && word.len() == name.len() }
    }

    pub fn shown(&self) -> &str {
        str::from_utf8(&self.letters[..self.length]).unwrap_or("?")
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Prompt,
    /// Holds its connection for up to this long.
    Blocks(Duration),
    LoadsScript,
    RunsLoadedScript,
}

fn is(arg: Option<&[u8]>, word: &str) -> bool {
    arg.is_some_and(|arg| arg.eq_ignore_ascii_case(word.as_bytes()))
}

/// Zero means no limit. The server rejects what is no number, so any answer will do for that.
fn blocks(arg: Option<&[u8]>, per_second: f64) -> Kind {
    let units =
        arg.and_then(|arg| str::from_utf8(arg).ok()?.parse::<f64>().ok()).filter(|&units| units > 0.0);
    let limit = units.and_then(|units| Duration::try_from_secs_f64(units / per_second).ok());
    Kind::Blocks(limit.map_or(MAX_DURATION, |limit| limit.min(MAX_DURATION)))
}

impl Kind {
    /// Refuses a command that would change the state of a connection that others share.
    pub fn of(name: &Word, command: &Command) -> Result<Self> {
        if !name.is_one_word {
            return Err(Error::invalid(
                "a command's name is one word; pass each further word as its own argument",
            ));
        }
        let stateful = || {
            Err(Error::invalid(
                "this command acts on a connection's own state, and the client shares its connections; use the \
                 URL for a database or credentials, and transaction, an atomic pipeline or subscribe for the rest",
            ))
        };
        let (name, mut args) = (name.shown(), command.args().skip(1));
        Ok(match name {
            "BLPOP" | "BRPOP" | "BRPOPLPUSH" | "BLMOVE" | "BZPOPMIN" | "BZPOPMAX" => blocks(args.last(), 1.0),
            "BLMPOP" | "BZMPOP" => blocks(args.next(), 1.0),
            "XREAD" | "XREADGROUP" => {
                // The group's and consumer's names could be any word.
                let mut options = args.skip(if name == "XREADGROUP" { 3 } else { 0 });
                match options.find(|&arg| is(Some(arg), "BLOCK") || is(Some(arg), "STREAMS")) {
                    found if is(found, "BLOCK") => blocks(options.next(), 1000.0),
                    _ => Self::Prompt,
                }
            }
            "EVALSHA" => Self::RunsLoadedScript,
            "SCRIPT" | "CLIENT" => match args.next() {
                sub if is(sub, "LOAD") => Self::LoadsScript,
                sub if ["DEBUG", "REPLY", "TRACKING", "CACHING", "NO-TOUCH"]
                    .iter()
                    .any(|word| is(sub, word)) =>
                {
                    return stateful();
                }
                _ => Self::Prompt,
            },
            "SELECT" | "AUTH" | "HELLO" | "RESET" | "QUIT" | "MULTI" | "EXEC" | "DISCARD" | "WATCH"
            | "UNWATCH" | "SUBSCRIBE" | "PSUBSCRIBE" | "SSUBSCRIBE" | "UNSUBSCRIBE" | "PUNSUBSCRIBE"
            | "SUNSUBSCRIBE" | "MONITOR" | "SYNC" | "PSYNC" | "REPLCONF" | "READONLY" | "READWRITE"
            | "ASKING" | "WAIT" | "WAITAOF" => return stateful(),
            _ => Self::Prompt,
        })
    }
}
