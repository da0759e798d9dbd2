//! One connection, shared by concurrent calls and remade when it breaks.
//!
//! A task owns the socket and writes whatever has queued up in one go. It knows how many bytes have
//! left, so it can tell a request that was never sent from one that got no reply. It never sends a
//! request twice.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::{Buf, Bytes};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;
use tokio::time::{Instant, Sleep, sleep};

use super::socket::Socket;
use super::{Endpoint, Reply, Request};
use crate::{Error, ErrorKind, Result};

/// How often waiting calls are checked. One steady timer is cheaper than a timer for each call.
const TICK: Duration = Duration::from_millis(20);
const MAX_RECONNECT_PAUSE: Duration = Duration::from_millis(200);
/// Small requests are joined into writes of about this size.
const WRITE_SIZE: usize = 64 * 1024;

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
}

impl Patience {
    pub fn once(timeout: Duration) -> Self {
        Self { connect_by: Instant::now() + timeout, silence: timeout, repeatable: false, same_socket: false }
    }

    pub fn same_socket(self) -> Self {
        Self { same_socket: true, ..self }
    }

    /// Allows for a command that the server sits on for up to `limit`.
    pub fn blocking(self, limit: Duration) -> Self {
        Self { silence: self.silence + limit, ..self }
    }
}

struct Call {
    request: Request,
    patience: Patience,
    answer: oneshot::Sender<Result<Vec<Reply>, Broken>>,
}

impl Call {
    fn fail_unsent(self, error: Error) {
        let _ = self.answer.send(Err(Broken { error, replies: Vec::new(), written: 0 }));
    }
}

/// How far a request got.
pub struct Broken {
    pub error: Error,
    pub replies: Vec<Reply>,
    /// How many of its bytes may have reached the server.
    pub written: usize,
}

/// The replies to come. Dropping this withdraws a request that has not been written yet.
pub struct Pending(oneshot::Receiver<Result<Vec<Reply>, Broken>>);

impl Pending {
    pub async fn outcome(self) -> Result<Vec<Reply>, Broken> {
        self.0.await.unwrap_or_else(|_| {
            let error = Error::new(ErrorKind::OutcomeUnknown, "the connection's runtime has shut down");
            Err(Broken { error, replies: Vec::new(), written: usize::MAX })
        })
    }

    pub async fn all(self) -> Result<Vec<Reply>> {
        self.outcome().await.map_err(|broken| broken.error)
    }

    pub async fn last(self) -> Result<Reply> {
        Ok(self.all().await?.pop().unwrap_or(Reply::Nil))
    }
}

/// Runs on the runtime that made it. When it is dropped, calls that are still awaited finish first.
pub struct Link {
    calls: mpsc::UnboundedSender<Call>,
    task: JoinHandle<()>,
}

impl Link {
    pub(super) fn spawn(endpoint: Arc<Endpoint>) -> Self {
        let (calls, incoming) = mpsc::unbounded_channel();
        let backlog = Backlog { incoming, waiting: VecDeque::new(), dropped: false };
        Self { calls, task: tokio::spawn(drive(endpoint, backlog)) }
    }

    pub fn send(&self, request: Request, patience: Patience) -> Pending {
        let (answer, pending) = oneshot::channel();
        let _ = self.calls.send(Call { request, patience, answer });
        Pending(pending)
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
struct Backlog {
    incoming: mpsc::UnboundedReceiver<Call>,
    waiting: VecDeque<Call>,
    dropped: bool,
}

impl Backlog {
    fn gather(&mut self, cx: &mut Context<'_>) {
        while let Poll::Ready(call) = self.incoming.poll_recv(cx) {
            let Some(call) = call else { return self.dropped = true };
            self.waiting.push_back(call);
            // Unlike polling, this spends none of the task's budget, so a large batch leaves whole.
            self.waiting.extend(std::iter::from_fn(|| self.incoming.try_recv().ok()));
        }
    }

    /// Fails the calls that `hopeless` picks, and forgets cancelled ones.
    fn fail(&mut self, error: &Error, hopeless: impl Fn(&Patience) -> bool) {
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
    fn fail_orphans(&mut self, endpoint: &Endpoint) {
        while let Some(call) = self
            .waiting
            .front()
            .is_some_and(|call| call.patience.same_socket)
            .then(|| self.waiting.pop_front())
            .flatten()
        {
            call.fail_unsent(endpoint.unavailable("the connection broke").of_broken_connection());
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

async fn drive(endpoint: Arc<Endpoint>, mut backlog: Backlog) {
    loop {
        if backlog.waiting.is_empty() {
            let Some(call) = backlog.incoming.recv().await else { return };
            backlog.waiting.push_back(call);
        }
        backlog.fail_orphans(&endpoint);
        let Some(socket) = connect(&endpoint, &mut backlog).await else { continue };
        backlog.fail_orphans(&endpoint);
        let mut traffic = Traffic::new(socket);
        match poll_fn(|cx| traffic.poll(cx, &mut backlog)).await {
            Ok(()) => return,
            Err(cause) => traffic.abandon(&endpoint, &cause, &mut backlog),
        }
    }
}

/// Tries to connect for as long as any call is still willing to wait.
async fn connect(endpoint: &Endpoint, backlog: &mut Backlog) -> Option<Socket> {
    let mut why = endpoint.unavailable("it does not answer");
    let mut pause = Duration::from_millis(5);
    let mut limit = backlog.waiting.iter().map(|call| call.patience.silence).min()?;
    while !backlog.waiting.is_empty() {
        match backlog.await_in_time(endpoint.connect(), limit, &why).await {
            Some(Ok(socket)) => return Some(socket),
            Some(Err(error)) => {
                let lasting = error.kind() != ErrorKind::Unavailable || !endpoint.was_reached();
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

struct InFlight {
    call: Call,
    /// Where the request starts in all that is written to this socket.
    offset: u64,
    replies: Vec<Reply>,
}

/// The life of one socket.
struct Traffic {
    socket: Socket,
    in_flight: VecDeque<InFlight>,
    output: Bytes,
    written: u64,
    /// Ticks since the oldest call last came nearer to its reply. Counting ticks, not time, keeps a
    /// pause of this process from passing for silence of the server.
    silent_ticks: u32,
    tick: Pin<Box<Sleep>>,
}

impl Traffic {
    fn new(socket: Socket) -> Self {
        let (in_flight, tick) = (VecDeque::new(), Box::pin(sleep(TICK)));
        Self { socket, in_flight, output: Bytes::new(), written: 0, silent_ticks: 0, tick }
    }

    /// Ready when the link is dropped and done, or the socket is broken.
    fn poll(&mut self, cx: &mut Context<'_>, backlog: &mut Backlog) -> Poll<io::Result<()>> {
        backlog.gather(cx);
        self.write(cx, &mut backlog.waiting)?;
        self.read(cx)?;
        let awaited = |call: &Call| !call.answer.is_closed();
        if backlog.dropped
            && !self.in_flight.iter().map(|sent| &sent.call).chain(&backlog.waiting).any(awaited)
        {
            return Poll::Ready(Ok(()));
        }
        while !self.in_flight.is_empty() && self.tick.as_mut().poll(cx).is_ready() {
            let (due, now) = (self.tick.deadline(), Instant::now());
            self.tick.as_mut().reset(if now < due + TICK { due + TICK } else { now + TICK });
            let silence = TICK * self.silent_ticks;
            self.silent_ticks = self.silent_ticks.saturating_add(1);
            if !silence.is_zero() && silence + TICK >= self.bearable_silence() {
                let cause = format!("it was silent for {:?}", silence + TICK);
                return Poll::Ready(Err(io::Error::new(io::ErrorKind::TimedOut, cause)));
            }
        }
        Poll::Pending
    }

    /// An impatient request may break the connection only if that harms no other.
    fn bearable_silence(&self) -> Duration {
        let patience = || self.in_flight.iter().map(|sent| sent.call.patience);
        let once = patience().filter(|patience| !patience.repeatable).map(|patience| patience.silence).max();
        once.or_else(|| patience().map(|patience| patience.silence).min()).unwrap_or(Duration::MAX)
    }

    fn write(&mut self, cx: &mut Context<'_>, waiting: &mut VecDeque<Call>) -> io::Result<()> {
        if self.in_flight.is_empty() && !waiting.is_empty() {
            if !self.socket.is_quiet() {
                return Err(io::ErrorKind::ConnectionReset.into());
            }
            self.silent_ticks = 0;
        }
        loop {
            if self.output.is_empty() {
                self.output = self.next_write(waiting);
                if self.output.is_empty() {
                    return Ok(());
                }
            }
            let Poll::Ready(count) = self.socket.poll_write(cx, &self.output)? else { return Ok(()) };
            let unfinished =
                |sent: &InFlight| self.written < sent.offset + sent.call.request.bytes.len() as u64;
            if self.in_flight.front().is_some_and(unfinished) {
                self.silent_ticks = 0;
            }
            self.output.advance(count);
            self.written += count as u64;
        }
    }

    /// Moves calls into flight, and returns their bytes.
    fn next_write(&mut self, waiting: &mut VecDeque<Call>) -> Bytes {
        let (first, mut size) = (self.in_flight.len(), 0);
        while waiting.front().is_some_and(|call| size == 0 || size + call.request.bytes.len() <= WRITE_SIZE) {
            let Some(call) = waiting.pop_front().filter(|call| !call.answer.is_closed()) else { continue };
            let offset = self.written + size as u64;
            size += call.request.bytes.len();
            self.in_flight.push_back(InFlight { call, offset, replies: Vec::new() });
        }
        if self.in_flight.len() == first + 1 {
            return self.in_flight[first].call.request.bytes.clone();
        }
        let mut joined = Vec::with_capacity(size);
        self.in_flight.range(first..).for_each(|sent| joined.extend_from_slice(&sent.call.request.bytes));
        joined.into()
    }

    fn read(&mut self, cx: &mut Context<'_>) -> io::Result<()> {
        while self.socket.poll_fill(cx)?.is_ready() {
            self.silent_ticks = 0;
            while let Some(reply) = self.socket.buffered_reply()? {
                let oldest =
                    self.in_flight.front_mut().ok_or_else(|| io::Error::other("it replied unasked"))?;
                oldest.replies.push(reply);
                if oldest.replies.len() == oldest.call.request.replies
                    && let Some(InFlight { call, replies, .. }) = self.in_flight.pop_front()
                {
                    let _ = call.answer.send(Ok(replies));
                }
            }
        }
        Ok(())
    }

    /// Fails the calls that may have run, and keeps the others for the next socket.
    fn abandon(self, endpoint: &Endpoint, cause: &io::Error, backlog: &mut Backlog) {
        for InFlight { call, offset, replies } in self.in_flight.into_iter().rev() {
            if offset < self.written {
                let (error, written) =
                    (endpoint.unanswered(cause).of_broken_connection(), (self.written - offset) as usize);
                let _ = call.answer.send(Err(Broken { error, replies, written }));
            } else {
                backlog.waiting.push_front(call);
            }
        }
        let now = Instant::now();
        backlog.fail(&endpoint.unavailable(cause), |patience| patience.connect_by <= now);
    }
}
