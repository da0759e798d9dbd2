//! Contenders that take locks, ask them whether they are held, and commit under them.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use redkit::{Commands, Result};
use tokio::time::sleep;

use super::Cast;
use super::actor::Actor;
use crate::history::{Hold, Name, Sighting, Span};
use crate::plan::LEASE;
use crate::run::{Phase, Run};

/// A waiter counts as dead this long after its last heartbeat, less some for rounding.
const LIVENESS: Duration = Duration::from_millis(2990);

/// A way to take a lock: the driver's word for it, its names with commas between, and its weight.
type Way = (Name, Name, u32);

pub struct Shape {
    title: Name,
    capacity: u32,
    ways: &'static [Way],
    /// How long a contender may be willing to wait, in milliseconds.
    waits: &'static [u64],
    /// One hold in so many lasts longer than the lease.
    long_one_in: u32,
}

const BUSY: Shape = Shape {
    title: "a busy mutex",
    capacity: 1,
    ways: &[("mutex", "{a}:busy", 1)],
    waits: &[0, 30, 5000, 5000, 5000],
    long_one_in: 500,
};
pub static MUTEXES: [Shape; 3] = [
    BUSY,
    Shape { title: "a slow mutex", ways: &[("mutex", "{b}:slow", 1)], long_one_in: 4, ..BUSY },
    Shape {
        title: "a mutex that few wait for",
        ways: &[("mutex", "{c}:tried", 1)],
        waits: &[0, 1, 3],
        ..BUSY
    },
];
const READER: Way = ("read", "{f}:rw", 1);
pub static SHARED: [Shape; 2] = [
    Shape {
        title: "a read-write lock",
        capacity: 99,
        ways: &[READER, READER, ("write", "{f}:rw", 99)],
        long_one_in: 50,
        ..BUSY
    },
    Shape {
        title: "a semaphore",
        capacity: 3,
        ways: &[
            ("1/3", "{g}:permits", 1),
            ("1/3", "{g}:permits", 1),
            ("2/3", "{g}:permits", 2),
            ("3/3", "{g}:permits", 3),
        ],
        long_one_in: 50,
        ..BUSY
    },
];
pub static SEVERAL: [Shape; 1] = [Shape {
    title: "several names",
    ways: &[
        ("multi", "{d}:one,{d}:two", 1),
        ("multi", "{d}:two,{b}:three", 1),
        ("multi", "{d}:one,{b}:three,{d}:two", 1),
        ("mutex", "{d}:one", 1),
        ("mutex", "{b}:three", 1),
    ],
    long_one_in: 100,
    ..BUSY
}];

fn names_of<'a>(shapes: impl IntoIterator<Item = &'a Shape>) -> BTreeSet<Name> {
    shapes.into_iter().flat_map(|shape| shape.ways).flat_map(|(_, names, _)| names.split(',')).collect()
}

pub fn start(shapes: &'static [Shape], actors: Vec<Actor>, cast: &mut Cast) {
    cast.callers.spawn(watch_lines(actors[0].run.clone(), names_of(shapes)));
    for mut actor in actors {
        for shape in shapes {
            actor.expect_progress(shape.title);
            cast.callers.spawn(contend(actor.fork(), shape));
        }
    }
}

fn tag_of(name: Name) -> &'static str {
    &name[..3]
}

fn commits_key(name: Name) -> String {
    format!("{name}:data:commits")
}

async fn contend(mut actor: Actor, shape: &'static Shape) {
    let (run, capacity) = (actor.run.clone(), shape.capacity);
    while run.is_before(Phase::Draining) {
        actor.think(80).await;
        let (mode, names, weight) = *actor.random.choice(shape.ways).unwrap();
        let wait = actor.random.choice(if run.has_faults() { shape.waits } else { &[5000] }).unwrap();
        let label = run.new_id();
        let began = run.now();
        let mut talk = actor.open_at_risk(&format!("lock {mode} {names} {wait} {label}"));
        let Ok(fences) = talk.answer().await else { continue };
        let acquire = run.since(began);
        let fences =
            Vec::from_iter(names.split(',').zip(fences.split(' ').map(|fence| fence.parse().unwrap())));

        if fences.iter().all(|(name, _)| tag_of(name) == tag_of(names)) && actor.one_in(3) {
            let sign = if weight < capacity { "-" } else { "" };
            let note = |(name, fence): &(Name, u64)| format!("RPUSH,{},{sign}{fence} ", commits_key(name));
            talk.tell("transact");
            let _ = talk.transact(|_| fences.iter().map(note).collect()).await;
        }
        let is_long = actor.one_in(shape.long_one_in) && run.has_faults();
        let until =
            acquire.to + if is_long { LEASE * 3 / 2 } else { Duration::from_millis(actor.random.u64(..20)) };
        // After a pause, the answer can be to a question from before it. So the last question comes after the end.
        let mut held_until = None;
        while held_until < Some(until)
            && let Some(asked) = talk.held().await
        {
            held_until = Some(asked);
            sleep(until.saturating_sub(run.now()).min(Duration::from_millis(50))).await;
        }
        let _ = talk.ask("release").await;
        if held_until.is_some() {
            actor.progressed(shape.title, began);
        }
        talk.tell("leave ack");
        let label = (fences.len() == 1).then_some(label);
        let hold = |(name, fence)| Hold { name, weight, capacity, fence, label, acquire, held_until };
        run.history().holds.extend(fences.into_iter().map(hold));
    }
}

/// Only the server knows who has arrived. This reads its record of the waiters, as docs/format.md gives it.
async fn watch_lines(run: Arc<Run>, names: BTreeSet<Name>) {
    let mut seen = HashSet::new();
    while run.is_before(Phase::Draining) {
        for &name in &names {
            let began = run.now();
            let Ok(waiters) = run.observer.hgetall(format!("redkit:{}{name}:waiters", tag_of(name))).await
            else {
                continue;
            };
            let (from, clock) = (run.now(), SystemTime::UNIX_EPOCH.elapsed().unwrap());
            for (id, state) in waiters {
                let [id, state] = [&id, &state].map(|value| str::from_utf8(value).unwrap());
                let label = id.rsplit(' ').next().unwrap().parse().unwrap();
                let heartbeat = Duration::from_millis(state.split(' ').next().unwrap().parse().unwrap());
                // If its turn comes and it does not notice, the lock is kept for it for a lease.
                let to = (from + (heartbeat + LIVENESS).saturating_sub(clock)).min(began + LEASE * 99 / 100);
                if seen.insert((label, heartbeat)) {
                    run.history().sightings.push(Sighting { name, label, standing: Span { from, to } });
                }
            }
        }
        sleep(Duration::from_millis(80)).await;
    }
}

pub async fn read_commits(run: &Run) -> Result<()> {
    for name in names_of(MUTEXES.iter().chain(&SHARED).chain(&SEVERAL)) {
        let fences = run.observer.lrange(commits_key(name), 0, -1).await?;
        let fences = fences.iter().map(|fence| fence.parse()).collect::<Result<_>>()?;
        run.history().remains.commits.push((name, fences));
    }
    Ok(())
}
