//! The Rust driver; see README.md.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock, Mutex, OnceLock};
use std::time::Duration;

use redkit::{
    Client, ClientOptions, Command, Commands, ConsumeOptions, Error, ErrorKind, Failure, Guard, Lock,
    LockOptions, Message, Outgoing, Queue, QueueOptions, Reads, Reply, Result, SendOptions, Writes,
};
use tokio::sync::{Notify, mpsc};

const RETRY_DELAY: Duration = Duration::from_millis(20);

pub type Words = Vec<String>;
type Handles = (mpsc::UnboundedSender<Words>, Arc<Notify>);

static SETUP: OnceLock<(Client, Duration)> = OnceLock::new();
static TALKS: LazyLock<Mutex<HashMap<String, Handles>>> = LazyLock::new(Mutex::default);

pub fn client() -> &'static Client {
    &SETUP.wait().0
}

pub fn lease() -> Duration {
    SETUP.wait().1
}

pub fn millis(word: &str) -> Duration {
    Duration::from_millis(word.parse().unwrap())
}

pub struct Talk {
    pub id: String,
    orders: tokio::sync::Mutex<mpsc::UnboundedReceiver<Words>>,
    cancel: Arc<Notify>,
}

impl Talk {
    fn new(id: String) -> Self {
        let ((tell, orders), cancel) = (mpsc::unbounded_channel(), Arc::new(Notify::new()));
        TALKS.lock().unwrap().insert(id.clone(), (tell, cancel.clone()));
        Self { id, orders: orders.into(), cancel }
    }

    /// Announces a job to the conductor, in the conversation of its worker.
    pub fn job(worker: &str, bodies: &str) -> Self {
        static JOBS: AtomicU64 = AtomicU64::new(0);
        let job = Self::new(format!("j{}", JOBS.fetch_add(1, Ordering::Relaxed)));
        println!("{worker} job {} {bodies}", job.id);
        job
    }

    pub fn ok(&self, words: impl std::fmt::Display) {
        println!("{} ok {words}", self.id);
    }

    fn report(&self, error: Error) {
        println!("{} error {:?} {} {error}", self.id, error.kind(), error.sent());
    }

    pub async fn hear(&self) -> Words {
        self.orders.lock().await.recv().await.unwrap()
    }

    async fn transact(&self, keys: &[String], read: Reads, write: Writes) -> Result<()> {
        let mut values = String::new();
        for key in keys {
            values += &format!(" {}", read.get(key).await?.unwrap().parse::<i64>()?);
        }
        println!("{} read{values}", self.id);
        for word in &self.hear().await[1..] {
            match word.split(',').collect::<Vec<_>>()[..] {
                ["send", name, body] => write.send(&queue(name), body),
                _ => write.call(word.split(',').collect()),
            };
        }
        Ok(())
    }

    /// Takes orders for a guard or for messages, and returns the verdict to leave with.
    async fn obey(&self, guard: Option<&Guard>, messages: &[Message]) -> Result<(), Failure> {
        loop {
            let order = self.hear().await;
            let function = |read, write| self.transact(&order[1..], read, write);
            let result = match (order[0].as_str(), guard) {
                ("leave", _) => return verdict(&order[1]),
                ("held", _) => {
                    self.ok(u8::from(guard.map_or_else(|| messages[0].held(), Guard::held)));
                    continue;
                }
                ("transact", Some(guard)) => guard.transaction(function).await,
                ("transact", None) => messages[0].transaction(function).await,
                (_, Some(guard)) => guard.release().await,
                (_, None) => messages[order[1].parse::<usize>().unwrap()].settle(verdict(&order[2])).await,
            };
            result.map_or_else(|error| self.report(error), |()| self.ok(""));
        }
    }
}

impl Drop for Talk {
    fn drop(&mut self) {
        TALKS.lock().unwrap().remove(&self.id);
        println!("{} end", self.id);
    }
}

fn verdict(word: &str) -> Result<(), Failure> {
    match word {
        "ack" => Ok(()),
        "rollback" => Err(Failure::Rollback),
        "retry" => Err(Failure::Retry(Some(RETRY_DELAY))),
        _ => Err(Failure::DeadLetter("told to".into())),
    }
}

fn lock(mode: &str, name: &str, options: LockOptions) -> Result<Lock> {
    match mode.split('/').collect::<Vec<_>>()[..] {
        [weight, permits] => {
            client().semaphore_with(name, permits.parse().unwrap(), options.weight(weight.parse().unwrap()))
        }
        ["multi"] => client().multi_lock_with(name.split(','), options),
        ["read"] => Ok(client().rwlock_with(name, options)?.read()),
        ["write"] => Ok(client().rwlock_with(name, options)?.write()),
        _ => client().lock_with(name, options),
    }
}

fn queue(name: &str) -> Queue {
    static QUEUES: LazyLock<Mutex<HashMap<String, Queue>>> = LazyLock::new(Mutex::default);
    let partitions = name.split_once('#').map_or(1, |(_, count)| count.parse().unwrap());
    let options = QueueOptions::default().lease(lease()).max_attempts(1000).partitions(partitions);
    let open = || client().queue_with(name, options).unwrap();
    QUEUES.lock().unwrap().entry(name.into()).or_insert_with(open).clone()
}

async fn handle(worker: String, messages: Vec<Message>) -> Result<(), Failure> {
    let bodies = messages.iter().map(|message| message.body().text()).collect::<Result<Vec<_>>>()?;
    Talk::job(&worker, &bodies.join(" ")).obey(None, &messages).await
}

pub async fn commands(words: &[&str]) -> Result<Vec<Reply>> {
    let mut commands = words.iter().map(|word| word.split(',').collect::<Command>());
    if words.len() == 1 {
        return Ok(vec![client().call(commands.next().unwrap()).await?]);
    }
    let mut pipeline = client().pipeline();
    commands.for_each(|command| _ = pipeline.call(&command));
    pipeline.execute().await
}

pub fn fates(replies: &[Reply]) -> String {
    let fate = |reply: &Reply| match reply {
        Reply::Int(number) => number.to_string(),
        Reply::Error(error) if error.kind() == ErrorKind::OutcomeUnknown => "?".into(),
        _ => "-".into(),
    };
    replies.iter().map(fate).collect::<Vec<_>>().join(" ")
}

pub async fn call(talk: Arc<Talk>, words: Words) -> Result<()> {
    match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["lock", mode, names, wait, label] => {
            let options = LockOptions::default().lease(lease()).wait(millis(wait)).holder(label);
            let guard = lock(mode, names, options)?.acquire().await?;
            let fences: HashMap<_, _> = guard.fences().collect();
            talk.ok(names.split(',').map(|name| fences[name].to_string()).collect::<Vec<_>>().join(" "));
            let _ = talk.obey(Some(&guard), &[]).await;
        }
        ["send", name, group, dedupe_key, delay, priority, ref bodies @ ..] => {
            let mut options = SendOptions::default().priority(priority.parse().unwrap());
            [options.group, options.dedupe_key] =
                [group, dedupe_key].map(|it| (it != "-").then(|| it.into()));
            options.delay = (delay != "0").then(|| millis(delay));
            let is_plain = [group, dedupe_key, delay, priority] == ["-", "-", "0", "0"];
            let outgoing =
                |&body| if is_plain { Outgoing::from(body) } else { Outgoing::new(body, options.clone()) };
            queue(name).send_many(bodies.iter().map(outgoing).collect::<Vec<_>>()).await?;
            talk.ok("");
        }
        ["receive", name, wait] => match queue(name).receive(millis(wait)).await? {
            Some(message) => {
                talk.ok(message.body().text()?);
                let _ = talk.obey(None, &[message]).await;
            }
            None => talk.ok(""),
        },
        ["consume", name, concurrency, batch_size] => {
            let (options, id) =
                (ConsumeOptions::default().concurrency(concurrency.parse().unwrap()), talk.id.clone());
            let worker = match batch_size.parse().unwrap() {
                0 => queue(name).consume(options, move |message| handle(id.clone(), vec![message]))?,
                size => queue(name).consume_batch(options, size, move |job| handle(id.clone(), job))?,
            };
            talk.hear().await;
            worker.stop_within(lease()).await?;
            talk.ok("");
        }
        ["commands", ref lines @ ..] => {
            let replies =
                commands(lines).await.or_else(|error| error.replies().map(Vec::from).ok_or(error))?;
            talk.ok(fates(&replies));
        }
        _ => {
            client().transaction(|read, write| talk.transact(&words[1..], read, write)).await?;
            talk.ok("");
        }
    }
    Ok(())
}

pub fn main<F>(args: &[String], call: fn(Arc<Talk>, Words) -> F) -> !
where
    F: Future<Output = Result<()>> + Send + 'static,
{
    let mut options = ClientOptions::default().timeout(millis(&args[1]));
    options.replicas = args[3].parse().ok();
    SETUP.get_or_init(|| (Client::new(&args[0], options).unwrap(), millis(&args[2])));
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build().unwrap();
    for line in std::io::stdin().lines().map_while(Result::ok) {
        let mut words: Words = line.split_ascii_whitespace().map(Into::into).collect();
        let (verb, id) = (words.remove(0), words.remove(0));
        if verb == "open" {
            let talk = Arc::new(Talk::new(id));
            runtime.spawn(async move {
                tokio::select! {
                    result = call(talk.clone(), words) => result.unwrap_or_else(|error| talk.report(error)),
                    () = talk.cancel.notified() => {}
                }
            });
            continue;
        }
        match TALKS.lock().unwrap().get(&id) {
            None => println!("{id} end"),
            Some((_, cancel)) if verb == "cancel" => cancel.notify_one(),
            Some((orders, _)) => drop(orders.send(words)),
        }
    }
    std::process::exit(0)
}
