//! The life of one socket: writes whatever has queued up in one go, and matches replies to calls.
//!
//! It knows how many bytes have left, so it can tell a request that was never sent from one that got no reply.

use std::collections::VecDeque;
use std::io;
use std::ops::Range;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::{Buf, Bytes};
use tokio::sync::mpsc::WeakUnboundedSender;
use tokio::time::{Instant, Sleep, sleep};

use super::dial::Line;
use super::link::{Backlog, Broken, Call, TICK};
use super::replication::Replication;
use super::socket::Socket;
use super::spin::Spin;
use super::{Command, Credentials, Endpoint, Node, Patience, Reply};

/// How long a primary that has been replaced still gets to answer.
const OUTDATED_SILENCE: Duration = Duration::from_millis(200);
/// The most that is gathered for one write.
const WRITE_SIZE: usize = 256 * 1024;

struct InFlight {
    call: Call,
    /// Where the request lies in all that is written to this socket.
    bytes: Range<u64>,
    replies: Vec<Reply>,
}

pub struct Traffic<'a> {
    endpoint: &'a Endpoint,
    node: &'a Node,
    /// The node's, when this socket was opened.
    epoch: u64,
    /// What it last logged in with.
    credentials: Arc<Credentials>,
    replication: Replication,
    socket: Socket,
    in_flight: VecDeque<InFlight>,
    /// What is left of the last call in flight.
    parts: VecDeque<Bytes>,
    /// Reused, since fresh memory costs more than the copy.
    output: Vec<u8>,
    output_sent: usize,
    written: u64,
    /// Ticks since the oldest call last came nearer to its reply. Counting ticks, not time, keeps a
    /// pause of this process from passing for silence of the server.
    silent_ticks: u32,
    tick: Pin<Box<Sleep>>,
    spin: Spin,
}

impl<'a> Traffic<'a> {
    pub fn new(
        endpoint: &'a Endpoint,
        node: &'a Node,
        Line { socket, credentials, .. }: Line,
        epoch: u64,
        entrance: WeakUnboundedSender<Call>,
    ) -> Self {
        let (in_flight, tick) = (VecDeque::new(), Box::pin(sleep(TICK)));
        Self {
            endpoint,
            node,
            epoch,
            credentials,
            replication: Replication::new(entrance),
            socket,
            in_flight,
            parts: VecDeque::new(),
            output: Vec::new(),
            output_sent: 0,
            written: 0,
            silent_ticks: 0,
            tick,
            spin: Spin::default(),
        }
    }

    /// Ready when the link is dropped and done, or the socket is broken.
    pub fn poll(&mut self, cx: &mut Context<'_>, backlog: &mut Backlog) -> Poll<io::Result<()>> {
        backlog.gather(cx);
        let was_idle = self.in_flight.is_empty();
        self.write(cx, &mut backlog.waiting)?;
        if was_idle && (1..=2).contains(&self.in_flight.len()) {
            self.spin.start(self.in_flight.len());
        }
        let held_back = self.replication.is_waiting() || self.is_outdated();
        self.read(cx)?;
        if held_back && self.in_flight.is_empty() {
            self.write(cx, &mut backlog.waiting)?;
        }
        self.spin.poll(cx, !self.in_flight.is_empty());
        let awaited = |call: &Call| !call.answer.is_closed();
        if backlog.dropped
            && !self
                .in_flight
                .iter()
                .map(|sent| &sent.call)
                .chain(self.replication.calls())
                .chain(&backlog.waiting)
                .any(awaited)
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
        if self.is_outdated() {
            return OUTDATED_SILENCE;
        }
        let patience = || self.in_flight.iter().map(|sent| sent.call.patience);
        let once = patience().filter(|patience| !patience.repeatable).map(|patience| patience.silence).max();
        once.or_else(|| patience().map(|patience| patience.silence).min()).unwrap_or(Duration::MAX)
    }

    fn is_outdated(&self) -> bool {
        self.node.epoch() != self.epoch
    }

    fn write(&mut self, cx: &mut Context<'_>, waiting: &mut VecDeque<Call>) -> io::Result<()> {
        if self.in_flight.is_empty() && !waiting.is_empty() {
            if self.is_outdated() || !self.socket.is_quiet() {
                return Err(io::ErrorKind::ConnectionReset.into());
            }
            self.silent_ticks = 0;
        }
        loop {
            if self.output_sent == self.output.len() {
                self.gather_output(waiting);
            }
            let unsent = &self.output[self.output_sent..];
            if unsent.is_empty() {
                let _ = self.socket.poll_flush(cx)?;
                return Ok(());
            }
            let Poll::Ready(count) = self.socket.poll_write(cx, unsent)? else { return Ok(()) };
            if self.in_flight.front().is_some_and(|oldest| self.written < oldest.bytes.end) {
                self.silent_ticks = 0;
            }
            self.output_sent += count;
            self.written += count as u64;
        }
    }

    /// Refills the output buffer, moving calls into flight as it needs their bytes.
    fn gather_output(&mut self, waiting: &mut VecDeque<Call>) {
        self.output.clear();
        self.output_sent = 0;
        while self.output.len() < WRITE_SIZE {
            if let Some(part) = self.parts.front_mut() {
                let count = part.len().min(WRITE_SIZE - self.output.len());
                self.output.extend_from_slice(&part[..count]);
                part.advance(count);
                if part.is_empty() {
                    self.parts.pop_front();
                }
            } else if let Some(call) = self.next_call(waiting) {
                let start = self.written + self.output.len() as u64;
                self.parts.extend(call.request.parts().cloned());
                self.in_flight.push_back(InFlight {
                    bytes: start..start + call.request.len() as u64,
                    call,
                    replies: Vec::new(),
                });
            } else {
                return;
            }
        }
    }

    fn next_call(&mut self, waiting: &mut VecDeque<Call>) -> Option<Call> {
        while waiting.front().is_some_and(|call| call.answer.is_closed()) {
            waiting.pop_front();
        }
        let own = |command: &Command, patience| Call {
            request: command.into(),
            patience,
            answer: tokio::sync::oneshot::channel().0,
        };
        if waiting.is_empty() || self.replication.is_waiting() || self.is_outdated() {
            return self.replication.close_batch().map(|(wait, patience)| own(&wait, patience));
        }
        // Some servers hang up when the credentials that a connection logged in with expire.
        let latest = self.endpoint.dialer.credentials.load();
        if !Arc::ptr_eq(&latest, &self.credentials) {
            self.credentials = Arc::clone(&latest);
            if let Some(auth) = latest.command() {
                return Some(own(
                    &auth,
                    Patience { repeatable: true, ..Patience::once(self.endpoint.timeout) },
                ));
            }
        }
        waiting.pop_front().inspect(|call| self.replication.add_to_batch(call))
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
                    self.replication.answer(self.endpoint, self.epoch, call, replies);
                }
            }
        }
        Ok(())
    }

    /// Fails the calls that may have run, and keeps the others for the next socket.
    pub fn abandon(self, cause: &io::Error, backlog: &mut Backlog) {
        let error = self.node.unanswered(cause).of_broken_connection();
        self.replication.abandon(&error);
        for InFlight { call, bytes, replies } in self.in_flight.into_iter().rev() {
            if bytes.start < self.written {
                let written = (self.written - bytes.start) as usize;
                let _ = call.answer.send(Err(Broken { replies, written, ..error.clone().into() }));
            } else {
                backlog.waiting.push_front(call);
            }
        }
        let now = Instant::now();
        backlog.fail(&self.node.unavailable(cause), |patience| patience.connect_by <= now);
    }
}
