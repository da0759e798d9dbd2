//! `redkit queue`.

mod lines;
mod messages;
mod send;
pub mod stats;

use redkit::{Client, Queue};
use serde_json::json;

use crate::output::Consent;
use crate::text::count;
use crate::{Format, Result, survey};

#[derive(clap::Subcommand)]
pub enum Action {
    /// List the queues that hold anything, with their counts
    List,
    /// Count a queue's messages
    Stats { name: String },
    /// Show the messages that are next to be delivered, without taking them
    Peek {
        name: String,
        /// How many, up to 1000
        #[arg(long, short = 'n', value_name = "N", default_value_t = 10)]
        limit: usize,
    },
    /// Send a message, or one for each line of a file or standard input
    Send(send::Send),
    /// Stop deliveries to every worker; sends go on
    Pause { name: String },
    /// Start deliveries again
    Resume { name: String },
    /// Show dead letters, oldest first, with why they died
    Dead {
        name: String,
        /// How many
        #[arg(long, short = 'n', value_name = "N", default_value_t = 20)]
        limit: usize,
        /// Show them all
        #[arg(long, conflicts_with = "limit")]
        all: bool,
    },
    /// Queue the dead letters again, with all their attempts
    Redrive { name: String },
    /// Delete the messages that are ready or delayed
    Purge {
        name: String,
        /// Delete the dead letters instead
        #[arg(long)]
        dead: bool,
        #[command(flatten)]
        consent: Consent,
    },
}

impl Action {
    pub async fn run(self, client: &Client, format: Format) -> Result {
        match self {
            Self::List => stats::print(&survey::queues(client, &client.queue_names().await?).await?, format),
            Self::Stats { name } => {
                let activity = client.queue(&name)?.activity().await?;
                stats::print(&[(name, activity)], format)
            }
            Self::Peek { name, limit } => messages::peek(&client.queue(&name)?, limit, format).await,
            Self::Send(send) => send.run(client, format).await,
            Self::Pause { name } => set_paused(&client.queue(&name)?, true, format).await,
            Self::Resume { name } => set_paused(&client.queue(&name)?, false, format).await,
            Self::Dead { name, limit, all } => {
                messages::dead(&client.queue(&name)?, if all { usize::MAX } else { limit }, format).await
            }
            Self::Redrive { name } => {
                let redriven = client.queue(&name)?.redrive().await?;
                let sentence = format!("queued {} again", count(redriven, "dead letter"));
                format.print(sentence, json!({ "redriven": redriven }))
            }
            Self::Purge { name, dead, consent } => purge(&client.queue(&name)?, dead, consent, format).await,
        }
    }
}

async fn set_paused(queue: &Queue, paused: bool, format: Format) -> Result {
    // Any name can be paused, so the counts are what shows a slip of the finger.
    let stats = queue.stats().await?;
    let done = if paused {
        queue.pause().await.map(|()| "paused")
    } else {
        queue.resume().await.map(|()| "resumed")
    };
    let sentence = format!("{} {:?}: {} ready, {} active", done?, queue.name(), stats.ready, stats.active);
    format.print(sentence, json!({ "paused": paused }))
}

async fn purge(queue: &Queue, dead: bool, consent: Consent, format: Format) -> Result {
    let stats = queue.stats().await?;
    let (found, noun) =
        if dead { (stats.dead, "dead letter") } else { (stats.ready + stats.delayed, "message") };
    let mut deleted = 0;
    if found > 0 {
        consent.to(format_args!("delete {} from {:?}", count(found, noun), queue.name()))?;
        deleted = if dead { queue.purge_dead().await? } else { queue.purge().await? };
    }
    format.print(format!("deleted {}", count(deleted, noun)), json!({ "deleted": deleted }))
}
