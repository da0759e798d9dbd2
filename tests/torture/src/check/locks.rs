//! No failover excuses two holders, or a fence that goes back.

use std::collections::{BTreeMap, HashMap};

use super::{Findings, Promise};
use crate::history::{History, Hold, Name, Sighting, Span, Time};

pub(super) fn check(history: &History, found: &mut Findings) {
    let mut by_name = BTreeMap::<Name, Vec<&Hold>>::new();
    history.holds.iter().for_each(|hold| by_name.entry(hold.name).or_default().push(hold));
    for holds in by_name.values_mut() {
        holds.sort_by_key(|hold| hold.acquire.to);
        exclusion(holds, found);
        fences(holds, found);
        arrival(history, holds, found);
    }
    for (name, fences) in &history.remains.commits {
        let (mut last_alone, mut largest) = (0, 0);
        for &fence in fences {
            let rival = if fence < 0 { last_alone } else { largest };
            if fence.abs() <= rival {
                found.add(Promise::GuardedCommit, format!("{name}: fence {fence} committed after {rival}"));
            }
            (last_alone, largest) = (last_alone.max(fence), largest.max(fence.abs()));
        }
    }
}

fn exclusion(holds: &[&Hold], found: &mut Findings) {
    let mut inside = Vec::<&Hold>::new();
    for &hold in holds.iter().filter(|hold| hold.held_until.is_some()) {
        inside.retain(|earlier| earlier.held_until > Some(hold.acquire.to));
        inside.push(hold);
        if inside.iter().map(|hold| hold.weight).sum::<u32>() > hold.capacity {
            found.add(Promise::Exclusion, format!("these were held together: {inside:?}"));
        }
    }
}

/// A grant comes after those that were answered before it was asked for. One that excludes all others also
/// comes after any that was answered while it was still to say `held`.
fn fences(holds: &[&Hold], found: &mut Findings) {
    let mut by_cutoff: Vec<(Time, &Hold)> = Vec::new();
    for &hold in holds {
        let alone_until = hold.held_until.filter(|_| hold.weight == hold.capacity);
        by_cutoff.push((alone_until.unwrap_or(hold.acquire.from), hold));
    }
    by_cutoff.sort_by_key(|&(cutoff, _)| cutoff);
    let (mut answered, mut largest) = (holds.iter().peekable(), None::<&Hold>);
    for (cutoff, hold) in by_cutoff {
        while let Some(&earlier) = answered.next_if(|earlier| earlier.acquire.to < cutoff) {
            largest = largest.filter(|largest| largest.fence >= earlier.fence).or(Some(earlier));
        }
        if let Some(earlier) = largest.filter(|earlier| earlier.fence > hold.fence) {
            found.add(Promise::FencesGrow, format!("{hold:?} came after {earlier:?}"));
        }
    }
    let mut by_fence = HashMap::new();
    for &hold in holds {
        if let Some(twin) = by_fence.insert(hold.fence, hold) {
            found.add(Promise::FencesGrow, format!("{hold:?} has the fence of {twin:?}"));
        }
    }
}

/// Nobody who asked while a waiter stood in line is served before it. The line that a failover leaves
/// may lack a waiter that had only just joined.
fn arrival(history: &History, holds: &[&Hold], found: &mut Findings) {
    let by_label: HashMap<_, _> =
        holds.iter().filter_map(|hold| Some(((hold.name, hold.label?), hold))).collect();
    for &Sighting { name, label, standing } in &history.sightings {
        let Some(waiter) = by_label.get(&(name, label)) else { continue };
        let served_meanwhile = holds[holds.partition_point(|hold| hold.acquire.to <= standing.from)..]
            .iter()
            .take_while(|hold| hold.acquire.to < standing.to);
        // Of two that fit in together, either may confirm its grant first.
        let rivals = served_meanwhile.filter(|it| it.weight + waiter.weight > it.capacity);
        for rival in rivals.filter(|it| it.acquire.from > standing.from && it.fence < waiter.fence) {
            if !history.meets_failover(Span { from: waiter.acquire.from, to: rival.acquire.to }) {
                found.add(
                    Promise::ArrivalOrder,
                    format!("{rival:?} passed {waiter:?}, in line at {:?}", standing.from),
                );
            }
        }
    }
}
