//! Sends a pipeline in chunks, a few at a time: the server works on one while the next travels, and never
//! holds the replies of more than those.

use std::collections::VecDeque;
use std::ops::Range;

use super::commands::Encoded;
use super::never_sent;
use crate::connection::{Broken, Patience, Pending, Slot};
use crate::session::Session;
use crate::{Error, Reply, Result};

const CHUNK_COMMANDS: usize = 1000;
const CHUNK_BYTES: usize = 256 * 1024;
/// Replies pile up on the server by the command, so chunks of few but large ones can be many.
const COMMANDS_IN_FLIGHT: usize = 2 * CHUNK_COMMANDS;
const CHUNKS_IN_FLIGHT: usize = 32;

fn chunks(commands: &Encoded) -> impl Iterator<Item = Range<usize>> {
    let from = |first| {
        (first < commands.len())
            .then(|| first..first + commands.within(first, CHUNK_BYTES).clamp(1, CHUNK_COMMANDS))
    };
    std::iter::successors(from(0), move |last| from(last.end))
}

/// Adds a chunk's replies, with an error for each that did not come. Returns why the connection broke, if it did.
async fn collect(
    commands: &Encoded,
    chunk: Range<usize>,
    pending: Pending,
    all: &mut Vec<Reply>,
) -> Option<Error> {
    match pending.outcome().await {
        Ok(replies) => all.extend(replies),
        Err(Broken { error, replies, written, .. }) => {
            all.extend(replies);
            // The server does nothing with part of a command.
            let sent = chunk.start + commands.within(chunk.start, written).min(chunk.len());
            all.resize(sent.max(all.len()), Reply::Error(error.clone().into()));
            all.resize(chunk.end, never_sent(&error));
            return Some(error);
        }
    }
    None
}

/// Returns a reply for every command.
pub async fn run(session: &Session, commands: &Encoded) -> Result<Vec<Reply>> {
    let patience = || Patience::once(session.endpoint.timeout).blocking(commands.blocks.unwrap_or_default());
    // A long pipeline gets a connection of its own, so that other calls need not wait behind it.
    let alone = commands.blocks.is_some() || chunks(commands).nth(1).is_some();
    let borrowed = if alone { Some(session.calls.borrow(Slot::ANY).await?) } else { None };
    let send = |chunk: &Range<usize>| match &borrowed {
        Some(borrowed) if chunk.start > 0 => {
            Ok(borrowed.send(commands.request(chunk.clone()), patience().same_socket()))
        }
        Some(borrowed) => Ok(borrowed.send(commands.request(chunk.clone()), patience())),
        None => session.calls.send_to(
            &session.endpoint.node(Slot::ANY),
            commands.request(chunk.clone()),
            patience(),
        ),
    };

    let (mut unsent, mut in_flight) = (chunks(commands).peekable(), VecDeque::new());
    let (mut replies, mut broken) = (Vec::with_capacity(commands.len()), None);
    loop {
        while broken.is_none()
            && in_flight.len() < CHUNKS_IN_FLIGHT
            && let Some(chunk) = unsent.next_if(|next| next.end - replies.len() <= COMMANDS_IN_FLIGHT)
        {
            in_flight.push_back((send(&chunk)?, chunk));
        }
        let Some((pending, chunk)) = in_flight.pop_front() else { break };
        let failure = collect(commands, chunk, pending, &mut replies).await;
        broken = broken.or(failure);
    }
    // A primary that has become a replica is left, so that the next call finds the new one.
    let node = session.endpoint.node(Slot::ANY);
    replies
        .iter()
        .find_map(|reply| reply.has_code("READONLY").then(|| session.endpoint.refusal(&node, reply)));
    match (broken, borrowed) {
        // It never connected, as with a wrong password, which says more than any count of commands.
        (Some(error), _) if !error.is_outage() => return Err(error),
        (Some(error), _) => replies.resize(commands.len(), never_sent(&error)),
        (None, Some(borrowed)) => borrowed.give_back(),
        (None, None) => {}
    }
    Ok(replies)
}
