//! Sends a pipeline across a Cluster: a window at a time, split by node, to all nodes at once.
//!
//! Only what a node refused is sent again, and before anything later, so each command runs once and in
//! order for its keys.

use std::collections::HashSet;
use std::sync::Arc;

use tokio::time::{Instant, sleep};

use super::commands::Encoded;
use super::never_sent;
use crate::command::keys_for_routing;
use crate::connection::{Broken, Node, Patience, REFUSAL_PAUSE, Refusal, Request, Slot};
use crate::session::Session;
use crate::{Error, Reply, Result};

const WINDOW_COMMANDS: usize = 3000;
const WINDOW_BYTES: usize = 768 * 1024;

struct Routed {
    index: usize,
    slot: Slot,
    /// Where an `ASK` has pointed.
    asked: Option<Arc<Node>>,
}

/// While a slot moves, a node can refuse a command with several keys and still run a later one with one
/// of them. So such a pair never travels together.
fn window(commands: &Encoded, first: usize) -> Vec<Routed> {
    let (mut routed, mut shared) = (Vec::new(), HashSet::new());
    for index in first..first + commands.within(first, WINDOW_BYTES).clamp(1, WINDOW_COMMANDS) {
        let keys = keys_for_routing(commands.args(index));
        if !shared.is_empty() && keys.iter().any(|key| shared.contains(key)) {
            break;
        }
        routed.push(Routed { index, slot: keys.first().map_or(Slot::ANY, |key| Slot::of(key)), asked: None });
        if keys.len() > 1 {
            shared.extend(keys);
        }
    }
    routed
}

struct Run<'a> {
    session: &'a Session,
    commands: &'a Encoded,
    /// `None` until it has run, or may have.
    replies: Vec<Option<Reply>>,
    /// Why nothing more is sent.
    failure: Option<Error>,
}

impl Run<'_> {
    /// Sends each node its share. Returns what was refused, with the reason for one of them.
    async fn round(&mut self, routed: Vec<Routed>) -> Result<(Vec<Routed>, Option<Error>)> {
        let (endpoint, mut shares) = (&self.session.endpoint, Vec::<(Arc<Node>, Vec<Routed>)>::new());
        for command in routed {
            let node = command.asked.clone().unwrap_or_else(|| endpoint.node(command.slot));
            match shares.iter_mut().find(|(known, _)| Arc::ptr_eq(known, &node)) {
                Some((_, share)) => share.push(command),
                None => shares.push((node, vec![command])),
            }
        }
        let request = |command: &Routed| {
            let request = self.commands.request(command.index..command.index + 1);
            if command.asked.is_some() { request.asking() } else { request }
        };
        let mut sent = Vec::new();
        for (node, share) in shares {
            let requests: Vec<_> = share.iter().map(request).collect();
            let pending = self.session.calls.send_to(
                &node,
                Request::joined(&requests),
                Patience::once(endpoint.timeout),
            )?;
            sent.push((node, share.into_iter().zip(requests), pending));
        }

        let (mut refused, mut why) = (Vec::new(), None);
        for (node, share, pending) in sent {
            let (replies, written, error) = match pending.outcome().await {
                Ok(replies) => (replies, usize::MAX, None),
                Err(Broken { error, replies, written, .. }) => (replies, written, Some(error)),
            };
            let (mut replies, mut end) = (replies.into_iter(), 0);
            for (mut command, request) in share {
                end += request.len();
                let reply = replies.nth(command.asked.take().map_or(0, |_| 1));
                let Some(refusal) = reply.as_ref().and_then(|reply| endpoint.refusal(&node, reply)) else {
                    let unknown =
                        || error.clone().filter(|_| end <= written).map(|error| Reply::Error(error.into()));
                    self.replies[command.index] = reply.or_else(unknown);
                    continue;
                };
                match refusal {
                    Refusal::Moved(slot) => command.slot = slot,
                    Refusal::Ask(target) => command.asked = Some(target),
                    Refusal::Later => {}
                }
                why = reply.as_ref().and_then(Reply::as_error).cloned();
                refused.push(command);
            }
            self.failure = self.failure.take().or(error);
        }
        Ok((refused, why))
    }

    async fn see_through(&mut self, window: Vec<Routed>) -> Result<()> {
        let (mut refused, _) = self.round(window).await?;
        let mut progress = Instant::now();
        while !refused.is_empty() && self.failure.is_none() {
            // One for each slot at a time, so that none can overtake another that is refused again.
            refused.sort_by_key(|command| command.index);
            let mut slots = HashSet::new();
            let firsts: Vec<_> = refused.extract_if(.., |command| slots.insert(command.slot)).collect();
            let (again, why) = self.round(firsts).await?;
            if again.len() < slots.len() {
                progress = Instant::now();
            } else if progress.elapsed() < self.session.endpoint.timeout {
                sleep(REFUSAL_PAUSE).await;
            } else {
                self.failure = why.map(|why| Error::new(crate::ErrorKind::Unavailable, why.message()));
            }
            refused.extend(again);
        }
        Ok(())
    }

    /// A command that may block must not share a connection.
    async fn one_by_one(&mut self, command: &Routed, patience: Patience) {
        let request = self.commands.request(command.index..command.index + 1);
        match self.session.calls.send(command.slot, request, patience).await {
            Ok(mut replies) => self.replies[command.index] = replies.pop(),
            Err(Broken { error, written, .. }) => {
                self.replies[command.index] = (written > 0).then(|| Reply::Error(error.clone().into()));
                self.failure = Some(error);
            }
        }
    }
}

/// Returns a reply for every command.
pub async fn run(session: &Session, commands: &Encoded) -> Result<Vec<Reply>> {
    let (mut run, mut next) =
        (Run { session, commands, replies: vec![None; commands.len()], failure: None }, 0);
    while next < commands.len() && run.failure.is_none() {
        let window = window(commands, next);
        next += window.len();
        let Some(limit) = commands.blocks else {
            run.see_through(window).await?;
            continue;
        };
        for command in &window {
            if run.failure.is_none() {
                run.one_by_one(command, Patience::once(session.endpoint.timeout).blocking(limit)).await;
            }
        }
    }
    let unsent = run.failure.as_ref().map_or(Reply::Nil, never_sent);
    Ok(run.replies.into_iter().map(|reply| reply.unwrap_or_else(|| unsent.clone())).collect())
}
