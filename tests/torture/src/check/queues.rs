//! No failover excuses a lost message. It can undo an ack, and so have a message delivered again.

use std::collections::HashSet;

use super::{Findings, Promise, order};
use crate::history::{Delivery, History, Outcome, Sending, Span, Verdict};

/// Each message's deliveries by its number, earliest first.
pub(super) struct Deliveries<'a>(Vec<Vec<&'a Delivery>>);

impl<'a> Deliveries<'a> {
    pub fn of(&self, number: usize) -> &[&'a Delivery] {
        self.0.get(number).map_or(&[], Vec::as_slice)
    }
}

pub(super) fn check(history: &History, found: &mut Findings) {
    let count = history.sendings.iter().map(|sending| sending.numbers.end).max().unwrap_or(0);
    let (mut all, mut by_number) = (Vec::from_iter(&history.deliveries), vec![Vec::new(); count]);
    all.sort_by_key(|delivery| delivery.span.from);
    for delivery in all {
        for &number in &delivery.numbers {
            match by_number.get_mut(number) {
                Some(deliveries) => deliveries.push(delivery),
                None => found.add(Promise::NoPhantom, format!("nobody sent {number}: {delivery:?}")),
            }
        }
    }
    let (deliveries, dead) = (Deliveries(by_number), HashSet::<_>::from_iter(&history.remains.dead_letters));
    for sending in &history.sendings {
        for number in sending.numbers.clone() {
            let message = Message {
                number,
                sending,
                deliveries: deliveries.of(number),
                is_dead: dead.contains(&number),
            };
            for (promise, what) in message.faults(history).into_iter().flatten() {
                let seen: Vec<_> = message.deliveries.iter().map(|it| (it.span, it.verdict)).collect();
                found.add(promise, format!("message {number} {what}: {sending:?}, delivered {seen:?}"));
            }
        }
    }
    order::check(history, &deliveries, found);
}

struct Message<'a> {
    number: usize,
    sending: &'a Sending,
    deliveries: &'a [&'a Delivery],
    is_dead: bool,
}

impl Message<'_> {
    fn faults(&self, history: &History) -> [Option<(Promise, &'static str)>; 6] {
        let Self { number, sending, deliveries, is_dead } = *self;
        let was_given =
            |wanted| deliveries.iter().any(|it| it.verdict.is_some_and(|(given, _)| given == wanted));
        // One that was delivered is in the queue, whatever its sender heard, unless a failover undid the send.
        let is_in = sending.outcome == Outcome::Done
            || deliveries
                .last()
                .is_some_and(|last| !history.meets_failover(Span { to: last.span.to, ..sending.span }));
        let is_final = |it: &Delivery| {
            it.finished().is_some() && it.confirmed.contains(&number) && !history.meets_failover(it.span)
        };
        // A handler asks only whether its first message is held, and each partition has a lease of its own.
        let may_have_acked =
            |it: &&Delivery| it.verdict.is_none() && it.queue.contains('#') && it.numbers[0] != number;
        let is_acked = was_given(Verdict::Ack) || deliveries.iter().any(may_have_acked);
        let first = deliveries.first();
        // In a queue that has not drained, it may only be waiting.
        let is_gone = || !history.mishaps.iter().any(|mishap| mishap.promise == Promise::Drain);
        [
            (is_in && !is_dead && !is_acked && is_gone()).then_some((Promise::NoLoss, "is lost")),
            (is_dead && !was_given(Verdict::Dead)).then_some((Promise::NoLoss, "is dead for no reason")),
            (deliveries.iter().filter(|it| is_final(it)).count() > 1)
                .then_some((Promise::NoCopy, "was finished twice")),
            (sending.outcome == Outcome::Refused && first.is_some())
                .then_some((Promise::NoPhantom, "was refused")),
            deliveries
                .iter()
                .any(|it| it.queue != sending.queue)
                .then_some((Promise::NoPhantom, "changed queues")),
            first
                .is_some_and(|first| first.span.from < sending.span.from + sending.delay)
                .then_some((Promise::NoPhantom, "came early")),
        ]
    }
}
