//! `redkit lock run`: a command that runs only while the lock is held.

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use redkit::{Client, ErrorKind, Guard, Lock, LockOptions};

use super::job::Job;
use crate::args::Server;
use crate::signals::{self, Signals};
use crate::{Failure, Result, output, text};

// Those from 124 up are the ones that `timeout` and `env` use.
const LOST: u8 = 124;
const FAILED: u8 = 125;
const CANNOT_RUN: u8 = 126;
const NOT_FOUND: u8 = 127;

#[derive(clap::Args)]
#[command(
    after_help = "The command gets the fence as REDKIT_FENCE. The exit status is the command's, or 75 \
    if the lock\nwas busy, 124 if it was lost, 125 if redkit failed, and 126 or 127 if the command did not start."
)]
pub struct Run {
    /// The lock's name
    name: String,
    /// The program and its arguments, which no shell reads
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
    /// Give up if the lock stays busy for this long; 0 does not wait [default: wait until it is won]
    #[arg(long, short, value_name = "DURATION", value_parser = text::duration)]
    wait: Option<Duration>,
    /// The exit status when it gives up
    #[arg(long, value_name = "N", default_value_t = 75)]
    busy_status: u8,
    /// How long the lock outlives this process if it is killed [default: 30s]
    #[arg(long, value_name = "DURATION", value_parser = text::duration)]
    lease: Option<Duration>,
    /// Lose the lock, and so stop the command, after this long
    #[arg(long, value_name = "DURATION", value_parser = text::duration)]
    max_hold: Option<Duration>,
    /// After a loss, how long the command has from SIGTERM to SIGKILL [default: up to a fortieth of the lease]
    #[arg(long, value_name = "DURATION", value_parser = text::duration)]
    grace: Option<Duration>,
    /// A label for operators [default: the program's name]
    #[arg(long, value_name = "LABEL")]
    holder: Option<String>,
    /// Take a read-write lock, beside other readers
    #[arg(long, group = "kind")]
    read: bool,
    /// Take a read-write lock, alone
    #[arg(long, group = "kind")]
    write: bool,
    /// Take one permit of a semaphore that has this many
    #[arg(long, value_name = "N", group = "kind")]
    permits: Option<usize>,
}

fn failed(failure: impl Into<Failure>) -> Failure {
    failure.into().with_status(FAILED)
}

impl Run {
    pub async fn run(self, server: &Server) -> Result {
        let client = server.client().map_err(failed)?;
        let result = self.hold_and_run(&client).await;
        // This finishes a release, or a withdrawal from the line, that is going on in the background.
        client.close().await;
        result
    }

    fn options(&self) -> LockOptions {
        // Not the arguments, which may be secret.
        let program = Path::new(&self.command[0]).file_name().map(|name| name.to_string_lossy().into());
        let mut options = LockOptions::default();
        options.lease = self.lease.unwrap_or(options.lease);
        (options.wait, options.max_hold) = (self.wait, self.max_hold);
        options.holder = self.holder.clone().or(program);
        options
    }

    fn lock(&self, client: &Client) -> redkit::Result<Lock> {
        let (name, options) = (&self.name, self.options());
        match self.permits {
            Some(permits) => client.semaphore_with(name, permits, options),
            None if self.read => Ok(client.rwlock_with(name, options)?.read()),
            None if self.write => Ok(client.rwlock_with(name, options)?.write()),
            None => client.lock_with(name, options),
        }
    }

    /// A holder hears of an expiry a twentieth of its last grant early, and the default fits in that. The
    /// first grant and the last before `max_hold` are shorter than the lease.
    fn grace(&self, ran_for: Duration) -> Duration {
        self.grace.unwrap_or(self.options().lease.min(ran_for) / 40)
    }

    async fn hold_and_run(&self, client: &Client) -> Result {
        let lock = self.lock(client).map_err(failed)?;
        let mut ending = signals::listen(signals::ENDING).map_err(failed)?;
        let guard = tokio::select! {
            biased;
            Some(signal) = ending.recv() => return Err(Failure::signal(signal)),
            won = acquire(&lock) => match won {
                Err(busy) if busy.kind() == ErrorKind::LockTimeout => return self.give_up(busy),
                won => won.map_err(failed)?,
            },
        };
        let outcome = self.supervise(&guard, ending).await?;
        guard.release().await.map_err(|lost| Failure::new(lost).with_status(LOST))?;
        outcome
    }

    fn give_up(&self, busy: redkit::Error) -> Result {
        // Status 0 says that a busy lock is expected, as in a crontab, where any output is mailed.
        if self.busy_status == 0 { Ok(()) } else { Err(Failure::new(busy).with_status(self.busy_status)) }
    }

    fn start(&self, guard: &Guard) -> Result<Job> {
        let mut command = Command::new(&self.command[0]);
        command.args(&self.command[1..]).env("REDKIT_FENCE", guard.fence().to_string());
        Job::start(command).map_err(|cause| {
            let status = if cause.kind() == io::ErrorKind::NotFound { NOT_FOUND } else { CANNOT_RUN };
            Failure::new(format!("cannot run {:?}: {cause}", self.command[0])).with_status(status)
        })
    }

    /// The inner result is the command's own.
    async fn supervise(&self, guard: &Guard, mut ending: Signals) -> Result<Result> {
        let mut others = signals::listen(signals::OTHERS).map_err(failed)?;
        guard.check().map_err(|lost| Failure::new(lost).with_status(LOST))?;
        let (mut job, started) = (self.start(guard)?, Instant::now());
        loop {
            tokio::select! {
                biased;
                _ = guard.ended() => break,
                Some(signal) = ending.recv() => job.pass_on(signal),
                Some(signal) = others.recv() => job.pass_on(signal),
                outcome = job.wait(|| guard.held()) => return Ok(outcome),
            }
        }
        job.stop(self.grace(started.elapsed())).await;
        Err(Failure::new("the command was stopped, as the lock was lost").with_status(LOST))
    }
}

async fn acquire(lock: &Lock) -> redkit::Result<Guard> {
    let explain = async {
        tokio::time::sleep(Duration::from_secs(1)).await;
        if io::stderr().is_terminal() {
            output::note(format_args!("waiting for lock {:?}", lock.name()));
        }
        std::future::pending().await
    };
    tokio::select! {
        won = lock.acquire() => won,
        never = explain => never,
    }
}
