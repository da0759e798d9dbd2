//! Producers, and the shapes of the queues. `consumers` takes what they send.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicIsize, Ordering};
use std::time::Duration;

use redkit::Result;

use super::actor::{Actor, outcome_of};
use super::{Cast, consumers};
use crate::history::{Name, Outcome, Sending, Verdict};
use crate::run::{Phase, Run};

#[derive(Clone, Copy, PartialEq)]
pub enum Consumers {
    /// A worker in each driver, with a concurrency, and a batch size or 0.
    Workers(usize, usize),
    /// One worker with one handler, which goes from driver to driver.
    Alone,
    /// Calls of `receive`.
    Receivers,
    /// Workers that ack in a transaction.
    Payers,
}

pub struct Shape {
    pub name: Name,
    /// Names its consumers' progress.
    pub consuming: Name,
    pub consumers: Consumers,
    /// The most messages in one call, and the longest pause between calls in milliseconds.
    batch: usize,
    think: u64,
    groups: &'static [Name],
    /// Some sends have a delay or a priority.
    shuffled: bool,
    /// What befalls a few deliveries, in place of an ack.
    pub setbacks: &'static [Verdict],
}

pub static BULK: Shape = Shape {
    name: "{c}:bulk",
    consuming: "consuming {c}:bulk",
    consumers: Consumers::Workers(2, 200),
    batch: 200,
    think: 150,
    groups: &[],
    shuffled: true,
    setbacks: &[Verdict::Rollback, Verdict::Retry, Verdict::Dead],
};
pub static GROUPS: Shape = Shape {
    name: "{d}:groups",
    consuming: "consuming {d}:groups",
    consumers: Consumers::Workers(2, 0),
    batch: 4,
    groups: &["red", "green", "blue", "white", "black"],
    ..BULK
};
pub static SPREAD: Shape = Shape { name: "spread#3", consuming: "consuming spread#3", batch: 100, ..BULK };
pub static SPREAD_GROUPS: Shape =
    Shape { name: "spread-groups#3", consuming: "consuming spread-groups#3", think: 250, ..GROUPS };
pub static ORDERED: Shape = Shape {
    name: "{f}:ordered",
    consuming: "consuming {f}:ordered",
    consumers: Consumers::Alone,
    batch: 4,
    shuffled: false,
    setbacks: &[Verdict::Rollback],
    ..BULK
};
pub static RECEIVED: Shape = Shape {
    name: "{a}:received",
    consuming: "receiving from {a}:received",
    consumers: Consumers::Receivers,
    batch: 1,
    ..BULK
};
pub static RECEIPTS: Shape = Shape {
    name: "{g}:receipts",
    consuming: "consuming {g}:receipts",
    consumers: Consumers::Payers,
    setbacks: &[],
    ..BULK
};
static SHAPES: [&Shape; 7] = [&BULK, &GROUPS, &SPREAD, &SPREAD_GROUPS, &ORDERED, &RECEIVED, &RECEIPTS];

/// About how many messages are waiting, which slows the producers down.
pub type Backlog = Arc<AtomicIsize>;

/// Some bodies are too large to travel inside their envelopes.
pub fn body_of(number: usize) -> String {
    if number.is_multiple_of(37) { format!("{number:_<600}") } else { number.to_string() }
}

pub fn number_of(body: &str) -> Option<usize> {
    body.trim_end_matches('_').parse().ok().filter(|&number| body_of(number) == body)
}

pub fn start(shape: &'static Shape, mut actors: Vec<Actor>, cast: &mut Cast) {
    let backlog = Backlog::default();
    for actor in &mut actors {
        actor.expect_progress(shape.name);
        cast.callers.spawn(produce(actor.fork(), shape, backlog.clone()));
    }
    consumers::start(shape, actors, &backlog, cast);
}

async fn produce(mut actor: Actor, shape: &'static Shape, backlog: Backlog) {
    let run = actor.run.clone();
    while run.is_before(Phase::Draining) {
        actor.think(shape.think).await;
        if backlog.load(Ordering::Relaxed) > shape.batch as isize * 15 && !actor.one_in(20) {
            continue;
        }
        let numbers = run.new_numbers(actor.random.usize(1..=shape.batch));
        let group = actor.random.choice(shape.groups).copied();
        let dedupe_key = (shape.consumers == Consumers::Receivers).then(|| numbers.start.to_string());
        let delay = if shape.shuffled && actor.one_in(20) { actor.random.u64(1..100) } else { 0 };
        let priority = if shape.shuffled && actor.one_in(20) { actor.random.u8(1..=9) } else { 0 };
        let bodies = numbers.clone().map(body_of).collect::<Vec<_>>().join(" ");
        let [group_word, key_word] = [group, dedupe_key.as_deref()].map(|word| word.unwrap_or("-"));
        let call = format!("send {} {group_word} {key_word} {delay} {priority} {bodies}", shape.name);

        let began = run.now();
        let result = actor.open_at_risk(&call).answer().await;
        let (span, delay) = (run.since(began), Duration::from_millis(delay));
        let sent = result.as_ref().map_or_else(|failure| failure.sent, |_| numbers.len());
        let (queue, Range { start, end }) = (shape.name, numbers);
        let parts = [(start..start + sent, Outcome::Done), (start + sent..end, outcome_of(&result))];
        for (numbers, outcome) in parts.into_iter().filter(|(numbers, _)| !numbers.is_empty()) {
            run.history().sendings.push(Sending { queue, numbers, group, delay, span, outcome });
        }
        backlog.fetch_add(sent as isize, Ordering::Relaxed);
        if result.is_ok() {
            actor.progressed(shape.name, began);
        }
    }
}

pub async fn undrained(run: &Run) -> Result<Vec<(String, u64)>> {
    let mut found = Vec::new();
    for Shape { name, .. } in SHAPES {
        let stats = run.observer.queue(name)?.stats().await?;
        if let left @ 1.. = stats.ready + stats.active + stats.delayed {
            found.push((format!("{name} does not drain: {stats:?}"), left));
        }
    }
    Ok(found)
}

pub async fn take_dead_letters(run: &Run) -> Result<()> {
    for Shape { name, .. } in SHAPES {
        let (queue, mut after) = (run.observer.queue(name)?, None);
        while let page @ [.., last] = &queue.dead_letters(1000, after.as_deref()).await?[..] {
            after = last.death.as_ref().map(|death| death.cursor.clone());
            let numbers =
                page.iter().map(|letter| consumers::identify(run, letter.body.text().unwrap_or("")));
            let numbers: Vec<_> = numbers.flatten().collect();
            run.history().remains.dead_letters.extend(numbers);
        }
        queue.purge_dead().await?;
    }
    Ok(())
}
