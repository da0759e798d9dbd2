//! The order of deliveries. A message is ahead of another if it came first in the same call, or if its send
//! had returned before the other's began.

use std::collections::BTreeMap;

use super::queues::Deliveries;
use super::{Findings, Promise};
use crate::history::{Delivery, History, Outcome, Sending, Span, Time};
use crate::plan::LEASE;
use crate::workload::queues::ORDERED;

pub(super) fn check(history: &History, deliveries: &Deliveries, found: &mut Findings) {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for sending in history.sendings.iter().filter(|sending| sending.group.is_some()) {
        groups.entry((sending.queue, sending.group)).or_default().push(sending);
    }
    for sendings in groups.values() {
        let finished =
            |_: &Sending, number| deliveries.of(number).iter().filter_map(|it| it.finished()).min();
        in_order(sendings, deliveries, finished, Promise::GroupOrder, found);
        one_at_a_time(history, sendings, deliveries, found);
    }

    // What a consumer had claimed when it died, or when a failover made the server forget that it lives,
    // comes only when its lease ends.
    let first_delivered = |sending: &Sending, number| {
        let life = Span { to: deliveries.of(number).first()?.span.from, ..sending.span };
        let disturbed = history.meets_failover(life) || history.handovers.iter().any(|it| it.meets(life));
        (!disturbed).then_some(life.to)
    };
    let sendings: Vec<_> = history.sendings.iter().filter(|sending| sending.queue == ORDERED.name).collect();
    in_order(&sendings, deliveries, first_delivered, Promise::SendOrder, found);
}

/// No message is delivered before each one ahead of it has `cleared` the way.
fn in_order(
    sendings: &[&Sending],
    deliveries: &Deliveries,
    cleared: impl Fn(&Sending, usize) -> Option<Time>,
    promise: Promise,
    found: &mut Findings,
) {
    let clearing = |sending: &Sending, number| cleared(sending, number).map(|at| (at, number));
    let (mut by_start, mut by_end) = (sendings.to_vec(), sendings.to_vec());
    by_start.sort_by_key(|sending| sending.span.from);
    by_end.sort_by_key(|sending| sending.span.to);
    let mut returned = by_end.into_iter().filter(|sending| sending.outcome == Outcome::Done).peekable();
    let mut last_of_returned = None;
    for sending in by_start {
        while let Some(ahead) = returned.next_if(|ahead| ahead.span.to < sending.span.from) {
            last_of_returned =
                ahead.numbers.clone().map(|it| clearing(ahead, it)).fold(last_of_returned, Ord::max);
        }
        let mut last = last_of_returned;
        for number in sending.numbers.clone() {
            if let Some((first, (at, ahead))) = deliveries.of(number).first().zip(last)
                && first.span.from < at
            {
                found.add(promise, format!("{first:?} came before message {ahead} made way at {at:?}"));
            }
            last = last.max(clearing(sending, number));
        }
    }
}

/// After a failover, a message may be delivered again beside itself or a later one of its group.
fn one_at_a_time(history: &History, sendings: &[&Sending], deliveries: &Deliveries, found: &mut Findings) {
    // An ack that nobody waits for can take a lease to reach the server.
    let may_be_undone = |it: &&Delivery| history.meets_failover(Span { to: it.span.to + LEASE, ..it.span });
    let numbers = sendings.iter().flat_map(|sending| sending.numbers.clone());
    let undisturbed =
        numbers.map(|number| deliveries.of(number)).filter(|all| !all.iter().any(may_be_undone));
    let mut held: Vec<_> = undisturbed.flatten().filter(|delivery| delivery.held_until.is_some()).collect();
    held.sort_by_key(|delivery| delivery.span.from);
    for pair in held.windows(2).filter(|pair| pair[0].held_until > Some(pair[1].span.from)) {
        found.add(Promise::GroupOrder, format!("these were held together: {pair:?}"));
    }
}
