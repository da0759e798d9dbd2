//! Subscriptions that outlive their connection, and say when they may have missed something.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use tokio::sync::{Notify, oneshot};
use tokio::time::{Instant, sleep};
use tokio_util::sync::{CancellationToken, DropGuard};

pub use crate::connection::Published;
use crate::connection::{Listener, Topics};
use crate::fork::Origin;
use crate::session::Session;
use crate::{Client, Error, ErrorKind, Result, limits, locked};

const MAX_BUFFER_BYTES: usize = 64 << 20;
const RECONNECT_PAUSE: Duration = Duration::from_millis(50);

/// What to subscribe to.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SubscribeOptions {
    /// Channels by name.
    pub channels: Vec<Bytes>,
    /// Channels by glob, such as `news.*`.
    pub patterns: Vec<Bytes>,
    /// How many messages wait for a slow reader before the oldest are dropped. Default: 10,000, and at most 64 MB.
    pub buffer: usize,
}

impl Default for SubscribeOptions {
    fn default() -> Self {
        Self { channels: Vec::new(), patterns: Vec::new(), buffer: 10_000 }
    }
}

impl SubscribeOptions {
    /// Adds a channel.
    pub fn channel(mut self, channel: impl AsRef<[u8]>) -> Self {
        self.channels.push(Bytes::copy_from_slice(channel.as_ref()));
        self
    }

    /// Adds a pattern.
    pub fn pattern(mut self, pattern: impl AsRef<[u8]>) -> Self {
        self.patterns.push(Bytes::copy_from_slice(pattern.as_ref()));
        self
    }

    /// Sets the field of its name.
    pub fn buffer(self, buffer: usize) -> Self {
        Self { buffer, ..self }
    }
}

/// What a subscriber hears.
#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    /// A message.
    Published(Published),
    /// Messages may have been missed here, as the connection broke or the buffer overflowed. The subscription
    /// is in place again, so this is the moment to read afresh whatever they would have told.
    Gap,
}

#[derive(Default)]
struct Buffer {
    events: VecDeque<Event>,
    bytes: usize,
    /// The oldest were dropped.
    overflowed: bool,
    /// Why there is no connection, once that has lasted for the client's timeout.
    outage: Option<Error>,
    closed: bool,
}

impl Buffer {
    fn pop(&mut self) -> Option<Event> {
        let event = self.events.pop_front()?;
        self.bytes -= size_of_event(&event);
        Some(event)
    }
}

fn size_of_event(event: &Event) -> usize {
    if let Event::Published(message) = event { message.channel.len() + message.data.len() } else { 0 }
}

#[derive(Default)]
struct Shared {
    buffer: Mutex<Buffer>,
    changed: Notify,
}

impl Shared {
    fn update(&self, change: impl FnOnce(&mut Buffer)) {
        change(&mut locked(&self.buffer));
        self.changed.notify_waiters();
    }

    fn push(&self, event: Event, capacity: usize) {
        self.update(|buffer| {
            buffer.bytes += size_of_event(&event);
            buffer.events.push_back(event);
            while buffer.events.len() > capacity
                || (buffer.bytes > MAX_BUFFER_BYTES && buffer.events.len() > 1)
            {
                buffer.overflowed = buffer.pop().is_some();
            }
        });
    }
}

/// Marks the subscription closed however its task ends.
struct Closing(Arc<Shared>);

impl Drop for Closing {
    fn drop(&mut self) {
        self.0.update(|buffer| buffer.closed = true);
    }
}

/// A subscription on a connection of its own. Dropping it unsubscribes.
pub struct Subscription {
    shared: Arc<Shared>,
    origin: Origin,
    stop: Mutex<Option<DropGuard>>,
}

impl Client {
    /// Subscribes, and returns once the server has confirmed it.
    pub async fn subscribe(&self, options: SubscribeOptions) -> Result<Subscription> {
        self.start_subscription(options).await.map_err(|error| error.context("subscribe"))
    }

    async fn start_subscription(
        &self,
        SubscribeOptions { channels, patterns, buffer }: SubscribeOptions,
    ) -> Result<Subscription> {
        limits::count("buffer", buffer, u32::MAX as usize)?;
        if channels.is_empty() && patterns.is_empty() {
            return Err(Error::invalid("name at least one channel or pattern"));
        }
        let (session, shared) = (self.session()?, Arc::<Shared>::default());
        session.keeper.start()?;
        let (stop, (confirm, confirmed)) = (session.closed.child_token(), oneshot::channel());
        let listening =
            listen(session.clone(), Topics { channels, patterns }, Closing(shared.clone()), buffer, confirm);
        let subscription = Subscription {
            shared,
            origin: Origin::here(),
            stop: Mutex::new(Some(stop.clone().drop_guard())),
        };
        session.keeper.spawn(until(stop, listening));
        confirmed.await.unwrap_or_else(|_| Err(Error::closed())).map(|()| subscription)
    }
}

async fn until(stop: CancellationToken, work: impl Future<Output = ()>) {
    stop.run_until_cancelled(work).await;
}

async fn listen(
    session: Arc<Session>,
    topics: Topics,
    shared: Closing,
    capacity: usize,
    confirm: oneshot::Sender<Result<()>>,
) {
    let (open, shared) = (|| Listener::open(session.endpoint.clone(), None, &topics), &shared.0);
    let mut listener = match open().await {
        Ok(listener) => listener,
        Err(error) => return drop(confirm.send(Err(error))),
    };
    let _ = confirm.send(Ok(()));
    loop {
        while let Ok(message) = listener.next().await {
            shared.push(Event::Published(message), capacity);
        }
        let broke = Instant::now();
        listener = loop {
            match open().await {
                Ok(listener) => break listener,
                Err(error) if broke.elapsed() >= session.endpoint.timeout => {
                    shared.update(|buffer| buffer.outage = Some(error))
                }
                Err(_) => {}
            }
            sleep(RECONNECT_PAUSE.max(broke.elapsed() / 10).min(Duration::from_secs(1))).await;
        };
        shared.update(|buffer| buffer.outage = None);
        shared.push(Event::Gap, capacity);
    }
}

impl Subscription {
    /// Waits for the next event. Safe to cancel.
    ///
    /// It fails with [`ErrorKind::Unavailable`] while the server has been away for longer than the client's
    /// timeout. The subscription goes on trying, so it can be called again.
    pub async fn next(&self) -> Result<Event> {
        loop {
            if let Some(event) = self.try_next() {
                return Ok(event);
            }
            self.ready().await?;
        }
    }

    /// The next event, if one is waiting.
    pub fn try_next(&self) -> Option<Event> {
        let mut buffer = (!self.origin.is_inherited()).then(|| locked(&self.shared.buffer))?;
        if std::mem::take(&mut buffer.overflowed) { Some(Event::Gap) } else { buffer.pop() }
    }

    /// Resolves when an event is waiting.
    pub(crate) fn ready(&self) -> impl Future<Output = Result<()>> + Send + use<> {
        let (shared, inherited) = (self.shared.clone(), self.origin.is_inherited());
        async move {
            let closed = |why| Err(Error::new(ErrorKind::Closed, why));
            if inherited {
                return closed("the subscription belongs to the parent process");
            }
            loop {
                let changed = shared.changed.notified();
                match &mut *locked(&shared.buffer) {
                    Buffer { events, .. } if !events.is_empty() => return Ok(()),
                    Buffer { closed: true, .. } => return closed("the subscription is closed"),
                    // Taken, so that a caller that tries again waits for the next failure and does not spin.
                    Buffer { outage, .. } => {
                        outage.take().map_or(Ok(()), |error| Err(error.context("subscription")))?
                    }
                }
                changed.await;
            }
        }
    }

    /// Unsubscribes. What has already come can still be read; after that, [`Subscription::next`] fails with
    /// [`ErrorKind::Closed`].
    pub fn close(&self) {
        let stop = locked(&self.stop).take();
        if self.origin.is_inherited() {
            std::mem::forget(stop);
        }
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        self.close();
    }
}
