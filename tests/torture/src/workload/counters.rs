//! Commands and pipelines. Each counter has one caller and a step of its own, so every reply is known ahead.

use redkit::{Commands, Result};

use super::actor::Actor;
use super::{Cast, TAGS};
use crate::history::{Counter, Outcome};
use crate::run::{Phase, Run};

/// A failover excuses lost additions to the counters that were in use, so none is in use for long.
const CALLS_PER_COUNTER: usize = 20;

pub fn start(actors: Vec<Actor>, cast: &mut Cast) {
    for mut actor in actors {
        // They share a connection, on which replies could be mixed up.
        for (name, most) in [("commands", 1), ("pipelines", 200)] {
            actor.expect_progress(name);
            cast.callers.spawn(count(actor.fork(), name, most));
        }
    }
}

fn new_counter(actor: &mut Actor) -> Counter {
    let (step, tag) = (actor.run.new_id() as i64 + 1, actor.random.choice(TAGS).unwrap());
    Counter { key: format!("{{{tag}}}:data:n{step}"), step, ..Counter::default() }
}

async fn count(mut actor: Actor, name: &'static str, most: usize) {
    let run = actor.run.clone();
    while run.is_before(Phase::Draining) {
        let (first_began, mut counters) = (run.now(), [(); 2].map(|()| new_counter(&mut actor)));
        let commands = counters.each_ref().map(|Counter { key, step, .. }| format!("INCRBY,{key},{step}"));
        for _ in 0..CALLS_PER_COUNTER {
            actor.think(100).await;
            let picks: Vec<_> = (0..actor.random.usize(1..=most)).map(|_| actor.random.usize(..2)).collect();
            let words: Vec<_> = picks.iter().map(|&pick| commands[pick].as_str()).collect();
            let began = run.now();
            let fates = actor.open_at_risk(&format!("commands {}", words.join(" "))).answer().await;
            let fates = fates.unwrap_or_else(|failure| {
                (if failure.outcome == Outcome::Unknown { "? " } else { "- " }).repeat(picks.len())
            });
            assert_eq!(fates.split_whitespace().count(), picks.len(), "a reply for each command");
            for (&pick, fate) in picks.iter().zip(fates.split_whitespace()) {
                counters[pick].replies.extend(fate.parse::<i64>());
                counters[pick].unknown += i64::from(fate == "?");
            }
            if !fates.contains(['?', '-']) {
                actor.progressed(name, began);
            }
            // What may still run would make later replies uncertain.
            if fates.contains('?') || !run.is_before(Phase::Draining) {
                break;
            }
        }
        let span = run.since(first_began);
        run.history().counters.extend(counters.map(|counter| Counter { span, ..counter }));
    }
}

pub async fn read_totals(run: &Run) -> Result<()> {
    let mut counters = std::mem::take(&mut run.history().counters);
    for counters in counters.chunks_mut(1000) {
        let totals = run.observer.mget(counters.iter().map(|counter| &counter.key)).await?;
        for (counter, total) in counters.iter_mut().zip(totals) {
            counter.stored = total.map_or(Ok(0), |total| total.parse())?;
        }
    }
    run.history().counters = counters;
    Ok(())
}
