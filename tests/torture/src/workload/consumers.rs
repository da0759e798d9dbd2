//! Workers and receivers, and what becomes of each delivery.

use std::sync::atomic::Ordering;
use std::time::Duration;

use tokio::task::JoinSet;
use tokio::time::sleep;

use super::actor::{Actor, Talk};
use super::queues::{Backlog, Consumers, Shape, number_of};
use super::{Cast, bank};
use crate::check::Promise;
use crate::history::{Delivery, Span, Time, Verdict};
use crate::plan::{LEASE, TIMEOUT};
use crate::run::{Phase, Run};

/// In a batch, each message whose number is a multiple of this is settled alone, for the server to confirm.
const WITNESS: usize = 32;

pub fn start(shape: &'static Shape, mut actors: Vec<Actor>, backlog: &Backlog, cast: &mut Cast) {
    if shape.consumers == Consumers::Alone {
        actors.truncate(1);
    }
    for actor in actors {
        if shape.consumers != Consumers::Alone {
            actor.expect_progress(shape.consuming);
        }
        let consumer = Consumer { actor, shape, backlog: backlog.clone() };
        match shape.consumers {
            Consumers::Receivers => cast.consumers.spawn(consumer.receive()),
            _ => cast.consumers.spawn(consumer.keep_a_worker()),
        };
    }
}

pub fn identify(run: &Run, body: &str) -> Option<usize> {
    let number = number_of(body);
    if number.is_none() {
        run.mishap(Promise::NoPhantom, format!("nobody sent the body {body:?}"));
    }
    number
}

struct Consumer {
    actor: Actor,
    shape: &'static Shape,
    backlog: Backlog,
}

impl Consumer {
    async fn receive(mut self) {
        while self.actor.run.is_before(Phase::Over) {
            let mut talk = self.actor.open_at_risk(&format!("receive {} 300", self.shape.name));
            if let Ok(body) = talk.answer().await
                && !body.is_empty()
            {
                self.handle(talk, body, self.actor.run.now()).await;
            }
        }
    }

    async fn keep_a_worker(mut self) {
        let run = self.actor.run.clone();
        while run.is_before(Phase::Over) {
            let last_job = self.work().await;
            if self.shape.consumers == Consumers::Alone {
                // A claim of the last worker's can arrive until its deadline.
                run.history().handovers.push(Span { from: last_job, to: run.now() + TIMEOUT });
                self.actor.seat = (self.actor.seat + 1) % run.plan.drivers.len();
            }
        }
    }

    /// Runs a worker until it is time to stop it, or its driver is killed. Returns when it last had a job.
    async fn work(&mut self) -> Time {
        let (concurrency, batch_size) = match self.shape.consumers {
            Consumers::Workers(concurrency, batch_size) => (concurrency, batch_size),
            Consumers::Payers => (2, 0),
            _ => (1, 0),
        };
        let (run, life) = (self.actor.run.clone(), Duration::from_secs(self.actor.random.u64(3..30)));
        let mut worker = self.actor.open(&format!("consume {} {concurrency} {batch_size}", self.shape.name));
        let mut time_to_stop = std::pin::pin!(async {
            let mut phase = run.phase.subscribe();
            tokio::select! {
                // Once the faults are over, a fresh worker would hide one that is stuck.
                true = async { sleep(life).await; run.has_faults() } => {}
                _ = phase.wait_for(|&phase| phase == Phase::Over) => {}
            }
        });
        let (mut jobs, mut stopping, mut last_job) = (JoinSet::new(), false, run.now());
        loop {
            let heard = if stopping {
                worker.hear().await
            } else {
                tokio::select! {
                    line = worker.next_line() => worker.interpret(line).await,
                    () = &mut time_to_stop => {
                        worker.tell("stop");
                        stopping = true;
                        continue;
                    }
                }
            };
            let Some((id, bodies)) =
                heard.as_ref().ok().and_then(|line| line.strip_prefix("job ")?.split_once(' '))
            else {
                break;
            };
            last_job = run.now();
            let mut handler =
                Self { actor: self.actor.fork(), shape: self.shape, backlog: self.backlog.clone() };
            let (talk, bodies) = (worker.job(&self.actor, id), bodies.into());
            jobs.spawn(async move { handler.handle(talk, bodies, last_job).await });
            while let Some(done) = jobs.try_join_next() {
                done.unwrap();
            }
        }
        jobs.join_all().await;
        last_job
    }

    async fn handle(&mut self, mut talk: Talk, bodies: String, began: Time) {
        let (Self { actor, shape, .. }, mut confirmed) = (&mut *self, Vec::new());
        let run = actor.run.clone();
        let numbers: Vec<_> = bodies.split(' ').filter_map(|body| identify(&run, body)).collect();
        if actor.one_in(1000) && run.has_faults() {
            sleep(LEASE * 3 / 2).await;
        }
        let is_setback = actor.one_in(20);
        let mut verdict =
            actor.random.choice(shape.setbacks).filter(|_| is_setback).map_or(Verdict::Ack, |it| *it);
        let held_until = talk.held().await;
        // A message that is no longer held must come again, even if its handler succeeds.
        let given = held_until.map(|_| (verdict, run.now()));
        verdict = given.map_or(Verdict::Ack, |_| verdict);
        let mut word = format!("{verdict:?}").to_lowercase();

        if shape.consumers == Consumers::Payers {
            talk.tell("transact");
            match talk.transact(|_| bank::payment(numbers[0])).await {
                Ok(()) => confirmed.push(numbers[0]),
                Err(_) => word = "retry".into(),
            }
        } else {
            let all = shape.consumers == Consumers::Receivers || numbers.len() == 1 && actor.random.bool();
            for (index, &number) in numbers.iter().enumerate().filter(|&(_, it)| all || it % WITNESS == 0) {
                let Ok(_) = talk.ask(&format!("settle {index} {word}")).await else { break };
                confirmed.push(number);
            }
        }
        talk.tell(&format!("leave {word}"));

        if let Some((Verdict::Ack | Verdict::Dead, _)) = given {
            actor.progressed(shape.consuming, began);
            self.backlog.fetch_sub(numbers.len() as isize, Ordering::Relaxed);
        }
        let (queue, span) = (self.shape.name, run.since(began));
        run.history().deliveries.push(Delivery {
            queue,
            numbers,
            span,
            held_until,
            verdict: given,
            confirmed,
        });
    }
}
