//! The command line, down to each topic's own arguments.

use std::ffi::OsString;
use std::time::Duration;

use clap::{Parser, Subcommand};
use redkit::{Client, ClientOptions};

use crate::{Failure, Result, lock, metrics, output, queue, text, top};

/// Locks and queues on Redis and Valkey
#[derive(Parser)]
#[command(name = "redkit", bin_name = "redkit", version)]
pub struct Args {
    #[command(subcommand)]
    pub topic: Topic,
    /// Print data as JSON, an object a line
    #[arg(long, global = true, help_heading = "Output")]
    pub json: bool,
    #[command(flatten)]
    pub server: Server,
}

#[derive(Subcommand)]
pub enum Topic {
    /// Run a command under a lock, or see who holds one
    #[command(subcommand)]
    Lock(lock::Action),
    /// Send to a queue, look into it, or steer it
    #[command(subcommand)]
    Queue(queue::Action),
    /// Watch queues and locks, live
    Top(top::Top),
    /// Check that the server and the account are fit for locks and queues
    Doctor,
    /// Serve gauges of queues and locks to Prometheus
    Metrics(metrics::Metrics),
}

#[derive(clap::Args)]
#[command(next_help_heading = "Server")]
pub struct Server {
    /// Such as redis://localhost:6379 [default: $REDIS_URL]
    #[arg(long, global = true)]
    url: Option<String>,
    /// What your programs put in front of every lock's and queue's name
    #[arg(long, global = true, env = "REDKIT_NAMESPACE", value_name = "PREFIX")]
    namespace: Option<String>,
    /// How long to try to reach the server, or bear its silence [default: 5s]
    #[arg(long, global = true, value_name = "DURATION", value_parser = text::duration)]
    timeout: Option<Duration>,
    /// How many replicas must have a grant or a send [default: all under Sentinel or on a Cluster, else one]
    #[arg(long, global = true, value_name = "N")]
    replicas: Option<usize>,
    /// Go on even if the server may evict the keys
    #[arg(long, global = true)]
    allow_eviction: bool,
}

impl Args {
    pub fn read(args: Vec<OsString>) -> Result<Self> {
        let error = match Self::try_parse_from(["redkit".into()].iter().chain(&args)) {
            Ok(args) => return Ok(args),
            Err(error) => error,
        };
        // It quotes what it did not expect, which may be a URL with a password.
        let urls =
            args.iter().filter_map(|arg| arg.to_str()).filter_map(|arg| Some(arg.split_once("://")?.1));
        let message =
            urls.fold(error.to_string(), |message, url| message.replace(&format!("://{url}"), "://…"));
        for line in message.lines() {
            if error.use_stderr() { output::aside(line) } else { output::line(line)? }
        }
        Err(Failure::status(error.exit_code() as u8))
    }
}

impl Server {
    pub fn options(&self) -> ClientOptions {
        let mut options = ClientOptions::default().allow_eviction(self.allow_eviction);
        options.namespace = self.namespace.clone().unwrap_or_default();
        options.timeout = self.timeout.unwrap_or(options.timeout);
        options.replicas = self.replicas;
        options
    }

    pub fn client(&self) -> Result<Client> {
        self.client_with(self.options())
    }

    pub fn client_with(&self, options: ClientOptions) -> Result<Client> {
        Ok(match &self.url {
            Some(url) => Client::new(url, options)?,
            None if std::env::var_os("REDIS_URL").is_some() => Client::from_env(options)?,
            None => return Err(Failure::new("no server was named: pass --url, or set REDIS_URL")),
        })
    }
}
