//! Runs the caller's own commands, each on a connection that it cannot spoil for others.

use std::time::Duration;

use crate::connection::{Patience, Request, Slot};
use crate::limits::MAX_DURATION;
use crate::session::Session;
use crate::{Command, Error, ErrorKind, Reply, Result};

enum Effect {
    Prompt,
    /// Holds its connection for up to this long.
    Blocks(Duration),
    ChangesConnection,
}

fn effect(name: &str, command: &Command) -> Effect {
    let is =
        |arg: Option<&[u8]>, word: &str| arg.is_some_and(|arg| arg.eq_ignore_ascii_case(word.as_bytes()));
    // Zero means no limit. The server rejects what is no number, so any answer will do for that.
    let blocks = |arg: Option<&[u8]>, per_second: f64| {
        let units =
            arg.and_then(|arg| str::from_utf8(arg).ok()?.parse::<f64>().ok()).filter(|&units| units > 0.0);
        let limit = units.and_then(|units| Duration::try_from_secs_f64(units / per_second).ok());
        Effect::Blocks(limit.map_or(MAX_DURATION, |limit| limit.min(MAX_DURATION)))
    };
    let mut args = command.args().skip(1);
    match name {
        "BLPOP" | "BRPOP" | "BRPOPLPUSH" | "BLMOVE" | "BZPOPMIN" | "BZPOPMAX" => blocks(args.last(), 1.0),
        "BLMPOP" | "BZMPOP" => blocks(args.next(), 1.0),
        "XREAD" | "XREADGROUP" => {
            // The group's and consumer's names could be any word.
            let mut options = args.skip(if name == "XREADGROUP" { 3 } else { 0 });
            match options.find(|&arg| is(Some(arg), "BLOCK") || is(Some(arg), "STREAMS")) {
                found if is(found, "BLOCK") => blocks(options.next(), 1000.0),
                _ => Effect::Prompt,
            }
        }
        "CLIENT" => {
            let sub = args.next();
            let stateful = ["REPLY", "TRACKING", "CACHING", "NO-TOUCH"].iter().any(|word| is(sub, word));
            if stateful { Effect::ChangesConnection } else { Effect::Prompt }
        }
        "SCRIPT" if is(args.next(), "DEBUG") => Effect::ChangesConnection,
        "SELECT" | "AUTH" | "HELLO" | "RESET" | "QUIT" | "MULTI" | "EXEC" | "DISCARD" | "WATCH"
        | "UNWATCH" | "SUBSCRIBE" | "PSUBSCRIBE" | "SSUBSCRIBE" | "UNSUBSCRIBE" | "PUNSUBSCRIBE"
        | "SUNSUBSCRIBE" | "MONITOR" | "SYNC" | "PSYNC" | "REPLCONF" | "READONLY" | "READWRITE"
        | "ASKING" | "WAIT" | "WAITAOF" => Effect::ChangesConnection,
        _ => Effect::Prompt,
    }
}

pub async fn call(session: &Session, command: Command) -> Result<Reply> {
    let name = String::from_utf8_lossy(command.args().next().unwrap_or_default()).to_ascii_uppercase();
    // Only the first word: the rest of a command typed as one string may be a secret.
    let shown = name.split_whitespace().next().unwrap_or_default();
    run(session, &name, &command).await.map_err(|error| error.during("call", shown))
}

async fn run(session: &Session, name: &str, command: &Command) -> Result<Reply> {
    if name.is_empty() || name.contains(char::is_whitespace) {
        return Err(Error::invalid(
            "a command's name is one word; pass each further word as its own argument",
        ));
    }
    let slot = Slot::of(command.args().nth(1).unwrap_or_default());
    let (request, timeout) = (Request::from(command), session.endpoint.timeout);
    let reply = match effect(name, command) {
        Effect::Prompt => session.calls.send(slot, request, Patience::once(timeout))?.last().await,
        Effect::Blocks(limit) => {
            let borrowed = session.calls.borrow(slot).await?;
            let call = borrowed.call(request, Patience::once(timeout).blocking(limit));
            session.closed.run_until_cancelled(call).await.unwrap_or_else(|| {
                Err(Error::new(ErrorKind::Closed, "the client was closed while the command was waiting"))
            })
        }
        Effect::ChangesConnection => {
            return Err(Error::invalid(
                "this command acts on a connection's own state, and the client shares its connections \
                 (the database and credentials belong in the URL)",
            ));
        }
    };
    reply?.into_result()
}
