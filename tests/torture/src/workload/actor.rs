//! One caller in one driver, and its conversations.

use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::{sleep, timeout};

use crate::Fault;
use crate::check::Promise;
use crate::driver::Driver;
use crate::history::{Name, Outcome, Time};
use crate::run::Run;

/// Longer than any call may take: a transaction tries for 30 s.
const HUNG: Duration = Duration::from_secs(60);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(20);

pub struct Actor {
    pub run: Arc<Run>,
    pub seat: usize,
    pub random: Rng,
}

impl Actor {
    pub fn fork(&mut self) -> Self {
        Self { run: self.run.clone(), seat: self.seat, random: self.random.fork() }
    }

    pub fn one_in(&mut self, count: u32) -> bool {
        self.random.u32(..count) == 0
    }

    pub async fn think(&mut self, most_millis: u64) {
        sleep(Duration::from_millis(self.random.u64(..=most_millis))).await;
    }

    /// Notes that this driver must be able to make such calls once the faults have stopped.
    pub fn expect_progress(&self, call: Name) {
        self.run.progress.lock().unwrap().entry((self.seat, call)).or_default();
    }

    pub fn progressed(&self, call: Name, began: Time) {
        self.run
            .progress
            .lock()
            .unwrap()
            .entry((self.seat, call))
            .and_modify(|last| *last = began.max(*last));
    }

    pub fn open(&self, call: &str) -> Talk {
        let talk = Talk::new(self, self.run.driver(self.seat), self.run.new_id().to_string(), call);
        talk.driver.write("open", &talk.id, call);
        talk
    }

    /// Now and then, the call is cancelled if its first answer is not there within a moment.
    pub fn open_at_risk(&mut self, call: &str) -> Talk {
        let mut talk = self.open(call);
        let (chosen, after) = (self.one_in(20), Duration::from_millis(1 << self.random.u32(..8)) / 2);
        if chosen && self.run.has_faults() && self.run.plan.faults.contains(&Fault::Cancel) {
            talk.cancel_after = Some(after);
        }
        talk
    }
}

#[derive(Clone, Copy)]
pub struct Failure {
    pub outcome: Outcome,
    /// How many of the first messages went in all the same.
    pub sent: usize,
}

const CUT_SHORT: Failure = Failure { outcome: Outcome::Unknown, sent: 0 };

pub fn outcome_of<T>(result: &Result<T, Failure>) -> Outcome {
    result.as_ref().map_or_else(|failure| failure.outcome, |_| Outcome::Done)
}

pub struct Talk {
    run: Arc<Run>,
    driver: Arc<Driver>,
    id: String,
    /// Whose call it is, and how it starts.
    title: String,
    lines: UnboundedReceiver<String>,
    cancel_after: Option<Duration>,
    cancelled: bool,
}

impl Talk {
    fn new(actor: &Actor, driver: Arc<Driver>, id: String, call: &str) -> Self {
        let title = format!("{} `{call:.50}`", actor.run.plan.drivers[actor.seat].name);
        let lines = driver.listen(&id);
        Self { run: actor.run.clone(), driver, id, title, lines, cancel_after: None, cancelled: false }
    }

    /// The conversation that this worker's driver has started for a job.
    pub fn job(&self, actor: &Actor, id: &str) -> Self {
        Self::new(actor, self.driver.clone(), id.into(), "job")
    }

    pub fn tell(&self, order: &str) {
        self.driver.write("tell", &self.id, order);
    }

    pub async fn ask(&mut self, order: &str) -> Result<String, Failure> {
        self.tell(order);
        self.answer().await
    }

    /// Asks whether a guard or a message is held, and if so, returns the time of asking.
    pub async fn held(&mut self) -> Option<Time> {
        let asked = self.run.now();
        self.ask("held").await.is_ok_and(|answer| answer == "1").then_some(asked)
    }

    /// The words after `ok`.
    pub async fn answer(&mut self) -> Result<String, Failure> {
        let line = self.hear().await?;
        Ok(line.strip_prefix("ok").unwrap_or_else(|| panic!("{} said {line:?}", self.title)).trim().into())
    }

    /// Plays a transaction's function, which turns the values read into writes, until the transaction ends.
    pub async fn transact(&mut self, mut function: impl FnMut(Vec<i64>) -> String) -> Result<(), Failure> {
        while let Some(values) = self.hear().await?.strip_prefix("read") {
            let values = values.split_whitespace().map(|value| value.parse().unwrap()).collect();
            self.tell(&format!("write {}", function(values)));
        }
        Ok(())
    }

    pub async fn hear(&mut self) -> Result<String, Failure> {
        if let Some(after) = self.cancel_after.take() {
            if let Ok(line) = timeout(after, self.lines.recv()).await {
                return self.interpret(line).await;
            }
            self.driver.write("cancel", &self.id, "");
            self.cancelled = true;
        }
        let Ok(line) = timeout(HUNG, self.lines.recv()).await else {
            self.run.mishap(Promise::Recovery, format!("{} had not returned after {HUNG:?}", self.title));
            return Err(CUT_SHORT);
        };
        self.interpret(line).await
    }

    /// The next line, however long it takes. Safe to cancel.
    pub async fn next_line(&mut self) -> Option<String> {
        self.lines.recv().await
    }

    pub async fn interpret(&self, line: Option<String>) -> Result<String, Failure> {
        let (kind, sent, text) = match line {
            None => ("Killed".into(), 0, String::new()),
            Some(line) if line == "end" => {
                (if self.cancelled { "Cancelled" } else { "Abandoned" }.into(), 0, line)
            }
            Some(line) => match line.splitn(4, ' ').collect::<Vec<_>>()[..] {
                ["error", kind, sent, text] => (kind.to_owned(), sent.parse().unwrap(), text.into()),
                _ => return Ok(line),
            },
        };
        let outcome = match kind.as_str() {
            "Killed" | "Cancelled" | "Abandoned" | "OutcomeUnknown" => Outcome::Unknown,
            "LockTimeout" | "LockLost" | "Unavailable" | "Conflict" => Outcome::Refused,
            "ServerError" if text.contains("OOM") => Outcome::Refused,
            _ => {
                self.run.mishap(Promise::NoSurprise, format!("{} failed with {kind}: {text}", self.title));
                Outcome::Unknown
            }
        };
        if !matches!(kind.as_str(), "LockTimeout" | "Killed" | "Cancelled") {
            self.run.log(format_args!("{}: {kind}: {text}", self.title));
        }
        *self.run.history().errors.entry(kind).or_default() += 1;
        sleep(PAUSE_AFTER_FAILURE).await;
        Err(Failure { outcome, sent })
    }
}

impl Drop for Talk {
    fn drop(&mut self) {
        self.driver.forget(&self.id);
    }
}
