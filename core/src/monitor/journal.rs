//! Events on their way to a listener, which may be slow, stuck or absent.

use std::cell::Cell;
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use arc_swap::ArcSwapOption;

use super::{Event, Kind};
use crate::fork::PerProcess;
use crate::{keeper, locked};

/// How many events of one kind can wait. A flood of one kind then hides no other.
const ROOM: usize = 1000;
/// How long closing waits for a listener.
const PATIENCE: Duration = Duration::from_secs(1);
const FLUSH_PAUSE: Duration = Duration::from_millis(1);

thread_local!(static IS_CALLING: Cell<bool> = const { Cell::new(false) });

/// How a host hears of events.
#[cfg_attr(not(feature = "seam"), expect(dead_code))]
pub enum Listener {
    /// It gets each in turn, on a thread that lasts while there are any.
    Called(Box<dyn Fn(&Event) + Send + Sync>),
    /// It runs on any thread, and must only arrange for the host to [`Journal::take`] until there are none.
    Woken(Box<dyn Fn() + Send + Sync>),
}

/// The events of one or more clients. With no listener they become `tracing` events.
#[derive(Default)]
pub struct Journal {
    listener: ArcSwapOption<Listener>,
    backlog: PerProcess<Backlog>,
}

#[derive(Default)]
struct Backlog {
    state: Mutex<State>,
    /// Held during a call of the listener.
    calling: Mutex<()>,
}

#[derive(Default)]
struct State {
    events: VecDeque<Event>,
    waiting: [usize; Kind::COUNT],
    /// The last client to lose an event, and how many have been lost since that was said.
    dropped: Option<(u32, u64)>,
    /// Someone is on the way, and will take events until there are none.
    attended: bool,
}

impl Journal {
    /// Replaces the listener. Unless the last one is the caller, that has returned for good when this does.
    #[cfg(feature = "seam")]
    pub fn listen(&self, listener: Listener) {
        self.listener.store(Some(Arc::new(listener)));
        if let Some(backlog) = self.backlog.get().filter(|_| !IS_CALLING.get()) {
            drop(locked(&backlog.calling));
        }
    }

    /// A subscriber is best called where the event happened, inside the caller's span. But it can block.
    pub(super) fn may_trace_here(&self) -> bool {
        self.listener.load().is_none() && !keeper::is_this_thread()
    }

    /// Returns false if there was no room.
    pub(super) fn post(self: &Arc<Self>, event: Event) -> bool {
        let Ok(backlog) = self.backlog.get_or_make(|| Ok(Arc::default())) else { return false };
        let mut state = locked(&backlog.state);
        let fits = state.waiting[event.kind as usize] < ROOM;
        if fits {
            state.waiting[event.kind as usize] += 1;
            state.events.push_back(event);
        } else {
            state.dropped = Some((event.client, state.dropped.map_or(1, |(_, count)| count + 1)));
        }
        let attended = std::mem::replace(&mut state.attended, true);
        drop(state);
        if !attended && !self.summon(backlog.clone()) {
            locked(&backlog.state).attended = false;
        }
        fits
    }

    fn summon(self: &Arc<Self>, backlog: Arc<Backlog>) -> bool {
        if let Some(Listener::Woken(wake)) = self.listener.load().as_deref() {
            wake();
            return true;
        }
        let journal = self.clone();
        std::thread::Builder::new().name("redkit-events".into()).spawn(move || journal.call(&backlog)).is_ok()
    }

    fn call(&self, backlog: &Backlog) {
        IS_CALLING.set(true);
        while let Some(event) = self.take() {
            let _calling = locked(&backlog.calling);
            let _ = catch_unwind(AssertUnwindSafe(|| match self.listener.load_full().as_deref() {
                Some(Listener::Called(listener)) => listener(&event),
                _ => event.trace(),
            }));
        }
    }

    /// The oldest event that is waiting.
    pub fn take(&self) -> Option<Event> {
        let backlog = self.backlog.get()?;
        let mut state = locked(&backlog.state);
        if let Some(event) = state.events.pop_front() {
            state.waiting[event.kind as usize] -= 1;
            return Some(event);
        }
        if let Some((client, count)) = state.dropped.take() {
            let message = format_args!("{count} events were dropped, as their listener was too far behind");
            return Some(Event::new(client, Kind::EventsDropped, "", message));
        }
        state.attended = false;
        None
    }

    /// Whether it is still worth waiting for the listener. A host that pulls may be the very one that waits.
    fn is_behind(&self, waiting_since: Instant) -> bool {
        let pulls = matches!(self.listener.load().as_deref(), Some(Listener::Woken(_)));
        let backlog = self.backlog.get().filter(|_| !pulls && !IS_CALLING.get());
        backlog.is_some_and(|backlog| locked(&backlog.state).attended) && waiting_since.elapsed() < PATIENCE
    }

    /// Gives the listener a moment to finish with what has happened so far.
    pub(crate) async fn flush(&self) {
        let since = Instant::now();
        while self.is_behind(since) {
            tokio::time::sleep(FLUSH_PAUSE).await;
        }
    }

    /// The same, with no runtime, which a destructor that runs at exit cannot have.
    #[cfg(feature = "seam")]
    pub fn flush_blocking(&self) {
        let since = Instant::now();
        while self.is_behind(since) {
            std::thread::sleep(FLUSH_PAUSE);
        }
    }
}

#[cfg(all(test, feature = "seam"))]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    #[test]
    fn an_absent_host_is_woken_once_and_a_flood_neither_grows_nor_hides_another_kind() {
        static WAKES: AtomicUsize = AtomicUsize::new(0);
        let journal = Arc::new(Journal::default());
        journal.listen(Listener::Woken(Box::new(|| _ = WAKES.fetch_add(1, Ordering::SeqCst))));
        let post = |kind| journal.post(Event::new(0, kind, "", "é".repeat(5000)));

        assert_eq!((0..ROOM + 7).filter(|_| post(Kind::HandlerFailed)).count(), ROOM);
        assert!(post(Kind::LockLost));
        assert_eq!(WAKES.load(Ordering::SeqCst), 1);

        let events: Vec<_> = std::iter::from_fn(|| journal.take()).collect();
        let [.., lost, dropped] = &events[..] else { panic!("too few events") };
        assert_eq!((events.len(), lost.kind, lost.message.len()), (ROOM + 2, Kind::LockLost, 4096));
        assert!(dropped.kind == Kind::EventsDropped && dropped.message.starts_with("7 events"));
        assert!(post(Kind::HandlerFailed));
        assert_eq!(WAKES.load(Ordering::SeqCst), 2);
    }
}
