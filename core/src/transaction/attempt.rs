//! One transaction, across all the runs of its function.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use tokio::time::{Instant, sleep};

use super::TransactionOptions;
use super::scripted::{Condition, Script};
use crate::command::{Kind, OneSlot, Word, access, keys_for_routing};
use crate::connection::{Borrowed, Broken, Patience, Request, Slot};
use crate::pipeline::{CommandList, atomic};
use crate::session::Session;
use crate::{Command, Error, ErrorKind, Outgoing, Queue, Reply, Result, limits, locked};

const FIRST_PAUSE: Duration = Duration::from_micros(500);
const MAX_PAUSE: Duration = Duration::from_millis(32);

/// What the caller does after a run of its function.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Next {
    /// Its result, or its error, stands.
    Done,
    /// Run it again.
    Again,
}

/// What one run of the function has done.
#[derive(Default)]
struct Attempt {
    writes: Vec<Command>,
    sends: Vec<(Queue, Outgoing)>,
    /// A read's connection broke, so what it read is no longer watched.
    spoiled: Option<Error>,
}

/// Dropping this closes its connection, and so ends its watches.
pub struct Attempts {
    session: Arc<Session>,
    condition: Condition,
    options: TransactionOptions,
    started: Instant,
    /// How many runs have ended, or `None` once the transaction has.
    runs: Mutex<Option<u32>>,
    attempt: Mutex<Attempt>,
    slot: Mutex<OneSlot>,
    /// Borrowed at the first read.
    watching: tokio::sync::Mutex<Option<Borrowed>>,
}

impl Attempts {
    pub(crate) fn new(start: Result<(Arc<Session>, Condition)>, options: TransactionOptions) -> Result<Self> {
        limits::count("max_attempts", options.max_attempts as usize, u32::MAX as usize)?;
        let ((session, condition), started, runs) = (start?, Instant::now(), Mutex::new(Some(0)));
        Ok(Self {
            session,
            condition,
            options,
            started,
            runs,
            attempt: Mutex::default(),
            slot: Mutex::default(),
            watching: Default::default(),
        })
    }

    fn check_open(&self) -> Result<()> {
        locked(&self.runs).map(drop).ok_or_else(|| Error::invalid("the transaction has already ended"))
    }

    /// Adds a write.
    pub fn write(&self, command: Command) -> Result<()> {
        self.check_open().map(|()| locked(&self.attempt).writes.push(command))
    }

    /// Adds a send.
    pub fn send(&self, queue: &Queue, message: Outgoing) -> Result<()> {
        self.check_open().map(|()| locked(&self.attempt).sends.push((queue.clone(), message)))
    }

    /// Ends it without a commit, for a host whose handle may linger until it is collected.
    #[cfg(feature = "seam")]
    pub fn abandon(&self) {
        locked(&self.runs).take();
        if let Ok(mut watching) = self.watching.try_lock() {
            watching.take();
        }
    }

    /// Watches a command's keys and runs it, in one round trip.
    pub async fn read(&self, command: Command) -> Result<Reply> {
        let name = Word::of(&command);
        self.watch_and_run(&name, &command)
            .await
            .map_err(|error| error.during("read in a transaction with", name.shown()))
    }

    async fn watch_and_run(&self, name: &Word, command: &Command) -> Result<Reply> {
        self.check_open()?;
        let (kind, access) = (Kind::of(name, command)?, access(&self.session.calls, command).await?);
        if access.writes || kind != Kind::Prompt {
            return Err(Error::invalid(
                "it does not just read keys that can be watched; if it writes, give it to write",
            ));
        }
        let calls = &self.session.calls;
        if access.keys.is_empty() {
            return calls.query(Slot::ANY, command).await;
        }
        calls.discover().await?;
        access.keys.iter().try_for_each(|key| locked(&self.slot).add(calls, key))?;
        let watch = access.keys.iter().fold(Command::new("WATCH"), Command::arg);
        let sent = self.exchange(Request::of(&[&watch, command]), 0).await;
        // A refused WATCH, or a lost connection, leaves this read unprotected even if the function goes on.
        let watched = sent.map_err(Error::from).and_then(|mut replies| {
            let reply = replies.pop().unwrap_or(Reply::Nil);
            replies.pop().map_or(Ok(Reply::Nil), Reply::into_result).map(|_| reply)
        });
        watched
            .map_err(|error| locked(&self.attempt).spoiled.get_or_insert(error).clone().without_effect())?
            .into_result()
    }

    /// After the first, a request must not go to a new socket, which would watch nothing. For the same
    /// reason, a redirection counts as a broken connection.
    async fn exchange(&self, request: Request, replicas: usize) -> Result<Vec<Reply>, Broken> {
        let (Session { calls, endpoint, .. }, slot) = (&*self.session, locked(&self.slot).slot());
        let give_up = Some(Instant::now() + endpoint.timeout);
        let (pending, node) = {
            let mut watching = self.watching.lock().await;
            let (borrowed, patience) = match &mut *watching {
                Some(borrowed) => (borrowed, Patience::once(endpoint.timeout).same_socket()),
                none => (none.insert(calls.borrow(slot).await?), Patience::once(endpoint.timeout)),
            };
            (borrowed.send(request, patience.replicated(replicas)), borrowed.node().clone())
        };
        let replies = calls.see_confirmed(slot, pending.outcome().await, give_up).await?;
        match replies.iter().find_map(|reply| endpoint.refusal(&node, reply).and(reply.as_error())) {
            Some(refused) => {
                Err(refused.clone().with_kind(ErrorKind::Unavailable).of_broken_connection().into())
            }
            None => Ok(replies),
        }
    }

    /// Ends a run of the function. If it `succeeded`, its writes are committed; if not, its reads are checked.
    pub async fn conclude(&self, succeeded: bool) -> Result<Next> {
        let mut attempt = std::mem::take(&mut *locked(&self.attempt));
        let runs = locked(&self.runs).take().unwrap_or_default() + 1;
        if !succeeded {
            (attempt.writes, attempt.sends) = Default::default();
        }
        let stands = self.commit(attempt, succeeded).await;
        let connection = self.watching.lock().await.take();
        let ended = stands.map_err(|error| error.context("commit transaction"))?;
        if let (Some(connection), Commit::Stood | Commit::Conflict) = (connection, &ended) {
            connection.give_back();
        }
        let why = match ended {
            Commit::Stood => return Ok(Next::Done),
            Commit::Conflict => {
                Error::new(ErrorKind::Conflict, format!("what it read changed in each of {runs} attempts"))
            }
            Commit::Disconnected(error) => error.without_effect(),
        };
        if runs >= self.options.max_attempts || self.started.elapsed() >= self.options.timeout {
            return Err(why.context("commit transaction"));
        }
        sleep(FIRST_PAUSE.saturating_mul(1 << runs.min(10)).min(MAX_PAUSE).mul_f64(fastrand::f64())).await;
        (*locked(&self.attempt), *locked(&self.slot)) = Default::default();
        *locked(&self.runs) = Some(runs);
        Ok(Next::Again)
    }

    async fn commit(&self, Attempt { writes, sends, spoiled }: Attempt, succeeded: bool) -> Result<Commit> {
        match spoiled {
            Some(error) if error.is_broken_connection() => return Ok(Commit::Disconnected(error)),
            Some(error) => return Err(error),
            None => {}
        }
        let has_read = self.watching.lock().await.is_some();
        let condition = if succeeded { &self.condition } else { &Condition::None };
        let changes = !writes.is_empty() || !sends.is_empty() || matches!(condition, Condition::Message(_));
        let mut list = CommandList::default();
        writes.iter().for_each(|write| list.push(write, |evalsha| self.session.scripts.with_source(evalsha)));
        let plain = list.finish()?;

        let scripted = !sends.is_empty() || !matches!(condition, Condition::None);
        if !(scripted || changes || has_read) {
            return Ok(Commit::Stood);
        }
        let calls = &self.session.calls;
        calls.discover().await?;
        // The consumer goes on to ack the message by itself, so a failover must not undo only the writes.
        let must_last = !sends.is_empty() || matches!(condition, Condition::Message(_));
        let script =
            if scripted { Some(Script::new(&self.session, condition, &writes, sends).await?) } else { None };
        // Large bodies go inside the one MULTI, since any EXEC ends the watch.
        let request = match &script {
            Some(script) => Request::atomic(&[&script.staging[..], &[(&script.command).into()]].concat()),
            None => atomic::request(&plain),
        };
        if self.session.endpoint.is_cluster() {
            for command in script.as_ref().map_or(&writes[..], |script| std::slice::from_ref(&script.command))
            {
                let keys = if scripted {
                    keys_for_routing(command.args()).into_iter().map(Bytes::copy_from_slice).collect()
                } else {
                    access(calls, command).await?.keys
                };
                keys.iter().try_for_each(|key| locked(&self.slot).add(calls, key))?;
            }
        }

        let slot = locked(&self.slot).slot();
        if must_last {
            calls.recent_survey(slot).await?;
        }
        let footing = must_last.then(|| calls.footing(slot));
        let bytes = request.len();
        let sent = self.exchange(request, footing.as_ref().map_or(0, |footing| footing.replicas)).await;
        let replies = match atomic::outcome(sent, bytes) {
            Ok(Some(replies)) => replies,
            Ok(None) => return Ok(Commit::Conflict),
            Err(error)
                if error.is_broken_connection() && (!changes || error.kind() == ErrorKind::Unavailable) =>
            {
                return Ok(Commit::Disconnected(error));
            }
            Err(error) => return Err(error),
        };
        let replies = match script {
            Some(script) => script.replies(&self.session, condition, replies).await?,
            None => Some(replies),
        };
        let Some(replies) = replies else { return Ok(Commit::Conflict) };
        if let Some(footing) = &footing {
            calls.vouch_for(slot, footing).await?;
        }
        plain
            .verdict(replies, true)
            .map(|_| Commit::Stood)
            .map_err(|error| error.context("it was applied only in part"))
    }
}

enum Commit {
    Stood,
    Conflict,
    /// Nothing was applied.
    Disconnected(Error),
}
