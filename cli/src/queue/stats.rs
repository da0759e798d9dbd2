//! Showing counts: `redkit queue list` and `stats`.

use redkit::Activity;
use serde_json::{Value, json};

use crate::{Format, Result, output, text};

pub const HEADER: [&str; 8] = ["QUEUE", "READY", "ACTIVE", "DELAYED", "DEAD", "OLDEST", "WORKERS", "STATE"];

pub fn row(name: &str, queue: &Activity) -> [String; 8] {
    let stats = queue.stats;
    let [ready, active, delayed, dead, workers] =
        [stats.ready, stats.active, stats.delayed, stats.dead, queue.workers].map(|count| count.to_string());
    let state = if stats.paused { "paused" } else { "" };
    [name.into(), ready, active, delayed, dead, text::span(queue.oldest), workers, state.into()]
}

pub fn to_json(name: &str, queue: &Activity) -> Value {
    let stats = queue.stats;
    json!({
        "queue": name,
        "ready": stats.ready,
        "active": stats.active,
        "delayed": stats.delayed,
        "dead": stats.dead,
        "oldest_seconds": queue.oldest.map(|age| age.as_secs_f64()),
        "workers": queue.workers,
        "partitions": queue.partitions,
        "paused": stats.paused,
    })
}

pub fn print(queues: &[(String, Activity)], format: Format) -> Result {
    match format {
        Format::Text => output::table(HEADER, queues.iter().map(|(name, queue)| row(name, queue))),
        Format::Json => queues.iter().try_for_each(|(name, queue)| output::json(to_json(name, queue))),
    }
}
