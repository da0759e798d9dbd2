//! One connection, shared by concurrent calls and remade when it breaks.
//!
//! A task owns it, and keeps connecting for as long as calls are willing to wait. It never sends a
//! request twice.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep};

use super::dial::Line;
use super::replication::Shortfall;
use super::traffic::Traffic;
use super::{Endpoint, Node, Reply, Request};
use crate::allowance::{Allowance, MAX_WAITING_BYTES, Share, weight};
use crate::{Error, ErrorKind, Result};

/// How often waiting calls are checked. One steady timer is cheaper than a timer for each call.
pub(super) const TICK: Duration = Duration::from_millis(20);
/// An attempt that takes longer is started afresh, with twice the time, as the primary may have moved.
const FIRST_CONNECT_LIMIT: Duration = Duration::from_millis(1500);
const MAX_RECONNECT_PAUSE: Duration = Duration::from_millis(200);

/// How long a request is worth waiting for.
#[derive(Clone, Copy)]
pub struct Patience {
    /// When to stop trying to connect.
    pub(super) connect_by: Instant,
    /// How long the connection may make no progress before it counts as broken.
    pub(super) silence: Duration,
    /// Whether the caller will repeat the request, so that breaking the connection costs it nothing.
    pub(super) repeatable: bool,
    /// It builds on the requests before it, so it must fail rather than go to another socket than they did.
    pub(super) same_socket: bool,
    /// The server may sit on it, so it cannot share a connection.
    pub(super) blocks: bool,
    /// How many replicas must have its writes before it is answered.
    pub(super) replicas: usize,
}

impl Patience {
    pub fn once(timeout: Duration) -> Self {
        Self {
            connect_by: Instant::now() + timeout,
            silence: timeout,
            repeatable: false,
            same_socket: false,
            blocks: false,
            replicas: 0,
        }
    }

    pub fn same_socket(self) -> Self {
        Self { same_socket: true, ..self }
    }

    /// Allows for a command that the server sits on for up to `limit`.
    pub fn blocking(self, limit: Duration) -> Self {
        Self { silence: self.silence + limit, blocks: true, ..self }
    }

    pub fn replicated(self, replicas: usize) -> Self {
        Self { replicas, ..self }
    }
}

pub(super) struct Call {
    pub request: Request,
    pub patience: Patience,
    pub answer: oneshot::Sender<Result<Vec<Reply>, Broken>>,
}

impl Call {
    fn fail_unsent(self, error: Error) {
        let _ = self.answer.send(Err(error.into()));
    }
}

/// How far a request got.
pub struct Broken {
    pub error: Error,
    pub replies: Vec<Reply>,
    /// How many of its bytes may have reached the server.
    pub written: usize,
    /// It ran, and too few replicas confirmed it.
    pub unconfirmed: Option<Box<Shortfall>>,
}

/// For a request that was never sent.
impl From<Error> for Broken {
    fn from(error: Error) -> Self {
        Self { error, replies: Vec::new(), written: 0, unconfirmed: None }
    }
}

impl From<Broken> for Error {
    fn from(broken: Broken) -> Self {
        broken.error
    }
}

/// The replies to come. Dropping this withdraws a request that has not been written yet.
pub struct Pending(Result<(Answered, Share)>);

type Answered = oneshot::Receiver<Result<Vec<Reply>, Broken>>;

impl Pending {
    pub async fn outcome(self) -> Result<Vec<Reply>, Broken> {
        let (answered, _share) = self.0?;
        answered.await.unwrap_or_else(|_| Err(Broken { written: usize::MAX, ..Error::runtime_gone().into() }))
    }

    pub async fn all(self) -> Result<Vec<Reply>> {
        Ok(self.outcome().await?)
    }

    pub async fn last(self) -> Result<Reply> {
        Ok(self.all().await?.pop().unwrap_or(Reply::Nil))
    }
}

/// Runs on the runtime that made it. When it is dropped, calls that are still awaited finish first.
pub struct Link {
    calls: mpsc::UnboundedSender<Call>,
    allowance: Allowance,
    task: JoinHandle<()>,
    pub(super) node: Arc<Node>,
}

impl Link {
    pub(super) fn spawn(endpoint: Arc<Endpoint>, node: Arc<Node>) -> Self {
        let (calls, incoming) = mpsc::unbounded_channel();
        let backlog = Backlog {
            entrance: calls.downgrade(),
            incoming,
            waiting: VecDeque::new(),
            dropped: false,
            unswept: 0,
        };
        Self {
            calls,
            allowance: Allowance::default(),
            task: tokio::spawn(drive(endpoint, node.clone(), backlog)),
            node,
        }
    }

    pub(super) fn leads_to(&self, node: &Arc<Node>) -> bool {
        Arc::ptr_eq(&self.node, node)
    }

    pub fn send(&self, request: Request, patience: Patience) -> Pending {
        Pending(self.allowance.admit(request.len()).map(|share| {
            let (answer, answered) = oneshot::channel();
            let _ = self.calls.send(Call { request, patience, answer });
            (answered, share)
        }))
    }

    /// False once its runtime has shut down.
    pub(super) fn is_alive(&self) -> bool {
        !self.calls.is_closed()
    }

    pub(super) async fn close(self) {
        drop(self.calls);
        let _ = self.task.await;
    }
}

/// The calls of which no byte has been written.
pub(super) struct Backlog {
    entrance: mpsc::WeakUnboundedSender<Call>,
    incoming: mpsc::UnboundedReceiver<Call>,
    pub waiting: VecDeque<Call>,
    pub dropped: bool,
    /// The weight of what has come since cancelled calls, which the allowance no longer counts, were cleared out.
    unswept: usize,
}

impl Backlog {
    pub fn gather(&mut self, cx: &mut Context<'_>) {
        while let Poll::Ready(call) = self.incoming.poll_recv(cx) {
            let Some(call) = call else { return self.dropped = true };
            // Unlike polling, this spends none of the task's budget, so a large batch leaves whole.
            for call in std::iter::successors(Some(call), |_| self.incoming.try_recv().ok()) {
                self.unswept += weight(call.request.len());
                self.waiting.push_back(call);
            }
        }
        if self.unswept > MAX_WAITING_BYTES / 4 {
            self.unswept = 0;
            self.waiting.retain(|call| !call.answer.is_closed());
        }
    }

    /// Fails the calls that `hopeless` picks, and forgets cancelled ones.
    pub fn fail(&mut self, error: &Error, hopeless: impl Fn(&Patience) -> bool) {
        self.waiting.extend(std::iter::from_fn(|| self.incoming.try_recv().ok()));
        for call in std::mem::take(&mut self.waiting) {
            if hopeless(&call.patience) {
                call.fail_unsent(error.clone());
            } else if !call.answer.is_closed() {
                self.waiting.push_back(call);
            }
        }
    }

    /// With no socket left, fails the calls that depend on what went over the last one.
    fn fail_orphans(&mut self, node: &Node) {
        while self.waiting.front().is_some_and(|call| call.patience.same_socket)
            && let Some(call) = self.waiting.pop_front()
        {
            call.fail_unsent(node.unavailable("the connection broke").of_broken_connection());
        }
    }

    /// Runs `work`, failing calls as they run out of time. Gives up when none is left or `limit` passes.
    async fn await_in_time<T>(
        &mut self,
        work: impl Future<Output = T>,
        limit: Duration,
        why: &Error,
    ) -> Option<T> {
        let (mut work, started) = (std::pin::pin!(work), Instant::now());
        loop {
            if let Ok(done) = tokio::time::timeout(TICK, &mut work).await {
                return Some(done);
            }
            let now = Instant::now();
            self.fail(why, |patience| patience.connect_by <= now + TICK);
            if self.waiting.is_empty() || now - started >= limit {
                return None;
            }
        }
    }
}

async fn drive(endpoint: Arc<Endpoint>, node: Arc<Node>, mut backlog: Backlog) {
    let mut broke = None;
    loop {
        if backlog.waiting.is_empty() {
            let Some(call) = backlog.incoming.recv().await else { return };
            backlog.waiting.push_back(call);
        }
        backlog.fail_orphans(&node);
        let Some((line, epoch)) = connect(&endpoint, &node, &mut backlog).await else { continue };
        backlog.fail_orphans(&node);
        if let Some(cause) = broke.take() {
            endpoint.monitor.reconnected(&line.address, cause);
        }
        let mut traffic = Traffic::new(&endpoint, &node, line, epoch, backlog.entrance.clone());
        match poll_fn(|cx| traffic.poll(cx, &mut backlog)).await {
            Ok(()) => return,
            Err(cause) => traffic.abandon(broke.insert(cause), &mut backlog),
        }
    }
}

/// Tries to connect for as long as any call is still willing to wait.
async fn connect(endpoint: &Endpoint, node: &Node, backlog: &mut Backlog) -> Option<(Line, u64)> {
    let mut why = node.unavailable("it does not answer");
    let mut pause = Duration::from_millis(5);
    let mut limit = backlog.waiting.iter().map(|call| call.patience.silence).min()?.min(FIRST_CONNECT_LIMIT);
    while !backlog.waiting.is_empty() {
        match backlog.await_in_time(endpoint.connect(node), limit, &why).await {
            Some(Ok(connected)) => return Some(connected),
            Some(Err(error)) => {
                let lasting = error.kind() != ErrorKind::Unavailable || !endpoint.is_worth_waiting_for();
                let soon = Instant::now() + TICK;
                backlog.fail(&error, |patience| lasting || patience.connect_by <= soon);
                why = error;
                if !lasting {
                    backlog.await_in_time(sleep(pause), pause, &why).await;
                    pause = (pause * 2).min(MAX_RECONNECT_PAUSE);
                }
            }
            None => limit = limit.saturating_mul(2),
        }
    }
    None
}
