//! Contenders that take locks, ask them whether they are held, and commit under them.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use redkit::{Commands, Result};

use super::Cast;
use super::actor::Actor;
use crate::history::{Hold, Name, Sighting, Span};
use crate::plan::LEASE;
use crate::run::{Phase, Run};

/// A waiter counts as dead this long after its last heartbeat, less some for rounding.
const LIVENESS: Duration = Duration::from_millis(2990);

struct Shape {
    name: Name,
    capacity: u32,
    /// The ways to take it, with their weights.
    modes: &'static [(Name, u32)],
    /// How long a contender may be willing to wait, in milliseconds.
    waits: &'static [u64],
    /// One hold in so many lasts longer than the lease.
    long_one_in: u32,
}

const PATIENT: &[u64] = &[0, 30, 5000, 5000, 5000];
const MUTEX: &[(Name, u32)] = &[("mutex", 1)];

static SHAPES: [Shape; 3] = [
    Shape { name: "{a}:busy", capacity: 1, modes: MUTEX, waits: PATIENT, long_one_in: 500 },
    Shape { name: "{c}:tried", capacity: 1, modes: MUTEX, waits: &[0, 1, 3], long_one_in: 500 },
    Shape { name: "{b}:slow", capacity: 1, modes: MUTEX, waits: PATIENT, long_one_in: 4 },
];

pub fn start(actors: Vec<Actor>, cast: &mut Cast) {
    cast.callers.spawn(watch_lines(actors[0].run.clone()));
    for mut actor in actors {
        for shape in &SHAPES {
            actor.expect_progress(shape.name);
            cast.callers.spawn(contend(actor.fork(), shape));
        }
    }
}

fn commits_key(name: Name) -> String {
    format!("{name}:data:commits")
}

async fn contend(mut actor: Actor, shape: &'static Shape) {
    let (run, &Shape { name, capacity, .. }) = (actor.run.clone(), shape);
    while run.is_before(Phase::Draining) {
        actor.think(30).await;
        let (mode, weight) = *actor.random.choice(shape.modes).unwrap();
        let (wait, label) = (actor.random.choice(shape.waits).unwrap(), run.new_id());
        let began = run.now();
        let mut talk = actor.open_at_risk(&format!("lock {mode} {name} {wait} {label}"));
        let Ok(fence) = talk.answer().await else { continue };
        let (fence, acquire) = (fence.parse().unwrap(), run.since(began));

        let is_long = actor.one_in(shape.long_one_in) && run.has_faults();
        let until = acquire.to + if is_long { LEASE * 3 / 2 } else { Duration::from_millis(2) };
        if weight == capacity && actor.one_in(3) {
            talk.tell("transact");
            let _ = talk.transact(|_| format!("RPUSH,{},{fence}", commits_key(name))).await;
        }
        // After a pause, the answer can be to a question from before it. So the last question comes after the end.
        let mut held_until = None;
        while held_until < Some(until)
            && let Some(asked) = talk.held().await
        {
            held_until = Some(asked);
            actor.think(if is_long { 40 } else { 1 }).await;
        }
        if talk.ask("release").await.is_ok() {
            actor.progressed(name, began);
        }
        talk.tell("leave ack");
        run.history().holds.push(Hold { name, weight, capacity, fence, label, acquire, held_until });
    }
}

/// Only the server knows who has arrived. This reads its record of the waiters, as docs/format.md gives it.
async fn watch_lines(run: Arc<Run>) {
    let mut seen = HashSet::new();
    while run.is_before(Phase::Draining) {
        for &Shape { name, .. } in &SHAPES {
            let began = run.now();
            let Ok(waiters) = run.observer.hgetall(format!("redkit:{}{name}:waiters", &name[..3])).await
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
        tokio::time::sleep(Duration::from_millis(30)).await;
    }
}

pub async fn read_commits(run: &Run) -> Result<()> {
    for &Shape { name, .. } in &SHAPES {
        let fences = run.observer.lrange(commits_key(name), 0, -1).await?;
        let fences = fences.iter().map(|fence| fence.parse()).collect::<Result<_>>()?;
        run.history().remains.commits.push((name, fences));
    }
    Ok(())
}
