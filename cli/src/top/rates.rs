//! Messages in and out each second, from one look at a queue to the next.

use std::collections::{HashMap, VecDeque};
use std::time::Instant;

use redkit::{Activity, Stats};

/// As many as the widest sparkline shows.
const KEPT: usize = 60;

#[derive(Clone, Copy)]
pub struct Rate {
    pub incoming: f64,
    pub outgoing: f64,
}

struct History {
    queue: Activity,
    at: Instant,
    rates: VecDeque<Rate>,
}

#[derive(Default)]
pub struct Rates(HashMap<String, History>);

fn depth(stats: &Stats) -> f64 {
    (stats.ready + stats.active + stats.delayed + stats.dead) as f64
}

impl Rates {
    pub fn record(&mut self, queues: &[(String, Activity)], at: Instant) {
        let mut histories = std::mem::take(&mut self.0);
        for &(ref name, queue) in queues {
            let rates = histories.remove(name).map_or_else(VecDeque::new, |mut before| {
                // A partition's count starts again after a quiet spell. Of several, there is no telling which did.
                let restarted = if queue.partitions == 1 { queue.done } else { 0 };
                let done = queue.done.checked_sub(before.queue.done).unwrap_or(restarted) as f64;
                let sent = (done + depth(&queue.stats) - depth(&before.queue.stats)).max(0.0);
                let seconds = (at - before.at).as_secs_f64();
                before.rates.truncate(KEPT - 1);
                before.rates.push_front(Rate { incoming: sent / seconds, outgoing: done / seconds });
                before.rates
            });
            self.0.insert(name.clone(), History { queue, at, rates });
        }
    }

    /// Newest first.
    pub fn of(&self, name: &str) -> impl Iterator<Item = Rate> {
        self.0.get(name).into_iter().flat_map(|history| history.rates.iter().copied())
    }
}
