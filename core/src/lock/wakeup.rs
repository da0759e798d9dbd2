//! Carries hand-offs from the server to waiters, over one subscription to each node that the client waits on.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use foldhash::HashMap;
use tokio::sync::Notify;
use tokio::time::sleep;

use crate::connection::{self, Endpoint, Listener, Node, Topics};
use crate::locked;
use crate::session::Session;

/// A client's channel is this, in its namespace, followed by its session id.
pub const CHANNELS: &str = "redkit:wake:";

#[derive(Clone, Copy)]
pub struct HandOff {
    /// The last heartbeat that the server had seen.
    pub beat: u64,
    pub fence: u64,
    /// Counted from that heartbeat, so it does not matter how long this took to arrive.
    pub good_for: Duration,
}

pub enum News {
    HandOff(HandOff),
    /// The subscription came or went, so a hand-off may have been missed.
    Gap,
}

#[derive(Default)]
struct Slot {
    hand_off: Mutex<Option<HandOff>>,
    changed: Notify,
}

#[derive(Default)]
struct Switchboard {
    slots: Mutex<HashMap<u64, Arc<Slot>>>,
    listeners: AtomicUsize,
}

#[derive(Default)]
pub struct Wakeups {
    board: Arc<Switchboard>,
    nodes: Mutex<Vec<Arc<Node>>>,
}

pub struct Mailbox {
    board: Arc<Switchboard>,
    number: u64,
    slot: Arc<Slot>,
}

impl Wakeups {
    pub(super) fn mailbox(&self, number: u64) -> Mailbox {
        let slot = Arc::<Slot>::default();
        locked(&self.board.slots).insert(number, slot.clone());
        Mailbox { board: self.board.clone(), number, slot }
    }

    /// Subscribes when the client first has to wait on a node. Any node of a Cluster would pass a hand-off on,
    /// but milliseconds later. So copies can come too, which say nothing that is not still true.
    pub(super) fn listen(&self, session: &Session, near: connection::Slot) {
        let (node, mut nodes) = (session.endpoint.node(near), locked(&self.nodes));
        if !nodes.iter().any(|known| Arc::ptr_eq(known, &node)) {
            nodes.push(node);
            let channel = session.namespace.channel(CHANNELS).concat() + &session.id;
            session.keeper.spawn(self.board.clone().run(session.endpoint.clone(), near, channel));
        }
    }
}

impl Switchboard {
    async fn run(self: Arc<Self>, endpoint: Arc<Endpoint>, near: connection::Slot, channel: String) {
        let topics = Topics { channels: vec![channel.into()], patterns: Vec::new() };
        loop {
            let pause = match Listener::open(endpoint.clone(), Some(near), &topics).await {
                Ok(mut listener) => {
                    self.set_listening(true);
                    while let Ok(message) = listener.next().await {
                        self.deliver(&message.data);
                    }
                    self.set_listening(false);
                    Duration::from_millis(50)
                }
                Err(error) if error.is_outage() => Duration::from_millis(500),
                Err(_) => Duration::from_secs(60),
            };
            sleep(pause).await;
        }
    }

    fn set_listening(&self, listening: bool) {
        if listening {
            self.listeners.fetch_add(1, Ordering::Relaxed);
        } else {
            self.listeners.fetch_sub(1, Ordering::Relaxed);
        }
        locked(&self.slots).values().for_each(|slot| slot.changed.notify_one());
    }

    fn deliver(&self, payload: &[u8]) -> Option<()> {
        let mut fields = str::from_utf8(payload).ok()?.split(' ').map(str::parse::<u64>);
        let mut field = || fields.next()?.ok();
        let slot = locked(&self.slots).get(&field()?)?.clone();
        let hand_off = HandOff { beat: field()?, fence: field()?, good_for: Duration::from_millis(field()?) };
        *locked(&slot.hand_off) = Some(hand_off);
        slot.changed.notify_one();
        Some(())
    }
}

impl Mailbox {
    pub fn is_listening(&self) -> bool {
        self.board.listeners.load(Ordering::Relaxed) > 0
    }

    pub async fn next(&mut self) -> News {
        self.slot.changed.notified().await;
        locked(&self.slot.hand_off).take().map_or(News::Gap, News::HandOff)
    }
}

impl Drop for Mailbox {
    fn drop(&mut self) {
        locked(&self.board.slots).remove(&self.number);
    }
}
