//! redkit and its peers behind one interface.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use bytes::Bytes;
use chasquimq::{Consumer, ConsumerConfig, Producer, ProducerConfig};
use redis::{AsyncTypedCommands, aio::MultiplexedConnection};
use tokio_util::sync::CancellationToken;

use crate::Tally;

const LEASE: Duration = Duration::from_secs(30);

/// A lock for each of several names.
pub enum Lock {
    Redkit(Vec<redkit::Lock>),
    Rslock(rslock::LockManager, Vec<String>),
}

impl Lock {
    pub async fn open(library: &str, url: &str, names: Vec<String>) -> Result<Self> {
        Ok(match library {
            "redkit" => {
                let client = redkit::connect(url).await?;
                Self::Redkit(names.iter().map(|name| client.lock(name)).collect::<Result<_, _>>()?)
            }
            "rslock" => Self::Rslock(rslock::LockManager::new(vec![url]), names),
            _ => bail!("unknown lock library {library}"),
        })
    }

    pub async fn cycle(&self, index: usize) -> Result<()> {
        match self {
            Self::Redkit(locks) => locks[index].acquire().await?.release().await?,
            Self::Rslock(manager, names) => {
                let held = manager.lock(names[index].as_bytes(), LEASE).await?;
                manager.unlock(&held).await;
            }
        }
        Ok(())
    }
}

pub enum Queue {
    Redkit(redkit::Client, redkit::Queue),
    Chasquimq { producer: Box<Producer<Bytes>>, inspector: MultiplexedConnection, url: String, name: String },
}

impl Queue {
    pub async fn open(library: &str, url: &str, name: &str) -> Result<Self> {
        Ok(match library {
            "redkit" => {
                let client = redkit::connect(url).await?;
                let queue = client.queue(name)?;
                Self::Redkit(client, queue)
            }
            "chasquimq" => {
                let config = ProducerConfig { queue_name: name.to_owned(), ..ProducerConfig::default() };
                let redis = redis::Client::open(url)?;
                Self::Chasquimq {
                    producer: Box::new(Producer::connect(url, config).await?),
                    inspector: redis.get_multiplexed_async_connection().await?,
                    url: url.to_owned(),
                    name: name.to_owned(),
                }
            }
            _ => bail!("unknown queue library {library}"),
        })
    }

    pub async fn send(&self, body: Bytes) -> Result<()> {
        match self {
            Self::Redkit(_, queue) => _ = queue.send(body).await?,
            Self::Chasquimq { producer, .. } => _ = producer.add(body).await?,
        }
        Ok(())
    }

    pub async fn send_many(&self, bodies: Vec<Bytes>) -> Result<()> {
        match self {
            Self::Redkit(_, queue) => _ = queue.send_many(bodies).await?,
            Self::Chasquimq { producer, .. } => _ = producer.add_bulk(bodies).await?,
        }
        Ok(())
    }

    /// Consumes until the tally is complete and the server has every ack.
    pub async fn drain(&self, concurrency: usize, tally: Arc<Tally>) -> Result<()> {
        let counter = tally.clone();
        match self {
            Self::Redkit(_, queue) => {
                let options = redkit::ConsumeOptions::default().concurrency(concurrency);
                let worker = queue.consume(options, move |message: redkit::Message| {
                    counter.add(message.data().len());
                    async { Ok(()) }
                })?;
                tally.complete.notified().await;
                worker.stop().await?;
            }
            Self::Chasquimq { url, name, .. } => {
                let config = ConsumerConfig {
                    queue_name: name.clone(),
                    concurrency,
                    batch: 256,
                    events_enabled: false,
                    delayed_enabled: false,
                    run_scheduler: false,
                    ..ConsumerConfig::default()
                };
                let handler = move |job: chasquimq::Job<Bytes>| {
                    counter.add(job.payload.len());
                    async { Ok(Bytes::new()) }
                };
                let stop = CancellationToken::new();
                tokio::spawn(Consumer::new(url, config).run(handler, stop.clone()));
                tally.complete.notified().await;
                // Its shutdown is not timed: only the acks are part of the work.
                while self.backlog().await? > 0 {
                    tokio::time::sleep(Duration::from_millis(1)).await;
                }
                stop.cancel();
            }
        }
        Ok(())
    }

    /// How many messages the server holds that have not been acked.
    pub async fn backlog(&self) -> Result<usize> {
        match self {
            Self::Redkit(_, queue) => {
                let stats = queue.stats().await?;
                Ok((stats.ready + stats.active + stats.delayed + stats.dead).try_into()?)
            }
            Self::Chasquimq { producer, inspector, .. } => {
                Ok(inspector.clone().xlen(producer.stream_key()).await?)
            }
        }
    }

    pub async fn close(self) -> Result<()> {
        match self {
            Self::Redkit(client, _) => client.close().await,
            Self::Chasquimq { producer, .. } => producer.shutdown().await?,
        }
        Ok(())
    }
}
