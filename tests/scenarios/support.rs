use std::fmt::Debug;
use std::sync::{Arc, Mutex};
pub use std::time::{Duration, Instant};

pub use redkit::*;
pub use redkit_tests::{Deployment, Fault, Proxy, Server, Trap};
pub use tokio::time::{sleep, timeout};

pub const LONG: Duration = Duration::from_secs(30);

pub const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

pub fn deployment_kind() -> String {
    std::env::var("REDKIT_DEPLOYMENT").unwrap_or("single".into())
}

pub struct Rig {
    pub deployment: Deployment,
    /// Stands in front of the first server.
    pub proxy: Proxy,
    /// Talks to the servers directly.
    pub client: Client,
}

impl Rig {
    /// On whichever deployment `$REDKIT_DEPLOYMENT` names, for behaviour that is the same on all.
    pub async fn new() -> Self {
        Self::on(&deployment_kind()).await
    }

    /// For a test that reaches into the server, or uses the proxy.
    pub async fn single() -> Self {
        Self::on("single").await
    }

    async fn on(kind: &str) -> Self {
        let deployment = Deployment::start(kind);
        let client = connect(&deployment.url).await.unwrap();
        Self { proxy: Proxy::start(deployment.servers[0].port), deployment, client }
    }

    pub fn url(&self) -> &str {
        &self.deployment.url
    }

    pub fn server(&mut self) -> &mut Server {
        &mut self.deployment.servers[0]
    }

    /// With the scripts loaded, so that a trapped request is one that runs.
    pub async fn warm() -> Self {
        let rig = Self::single().await;
        let guard = rig
            .client
            .lock_with("warm", LockOptions::default().lease(ms(1500)))
            .unwrap()
            .acquire()
            .await
            .unwrap();
        let queue = rig.client.queue("warm-queue").unwrap();
        queue.send("").await.unwrap();
        next(&queue).await.ack().await.unwrap();
        guard.release().await.unwrap();
        rig.call("FLUSHALL").await;
        rig
    }

    pub fn direct(&self) -> Client {
        Client::new(self.url(), ClientOptions::default()).unwrap()
    }

    pub async fn proxied(&self, timeout: Duration) -> Client {
        let client = Client::new(&self.proxy.url(), ClientOptions::default().timeout(timeout)).unwrap();
        client.connect().await.unwrap();
        client
    }

    pub async fn call(&self, line: &str) -> Reply {
        self.client.call(command(line)).await.unwrap()
    }

    pub async fn int(&self, line: &str) -> i64 {
        self.call(line).await.as_int().unwrap()
    }

    pub async fn keys(&self, pattern: &str) -> Vec<String> {
        let keys = self.call(&format!("KEYS {pattern}")).await;
        keys.as_array().unwrap().iter().map(|key| key.as_str().unwrap().to_owned()).collect()
    }

    /// Asserts that whatever is left on the server will expire soon by itself.
    pub async fn assert_only_expiring_keys(&self) {
        for key in self.keys("*").await {
            let ttl = self.client.call(Command::new("PTTL").arg(&key)).await.unwrap().as_int().unwrap();
            assert!(ttl != -1 && ttl <= 10_000, "{key} has a TTL of {ttl}");
        }
    }

    /// How many scripts the server has run.
    pub fn script_calls(&self) -> u64 {
        self.deployment.servers.iter().map(|server| server.calls_of("evalsha")).sum()
    }

    pub async fn await_waiters(&self, name: &str, count: i64) {
        until(async || self.int(&format!("ZCARD redkit:{{{name}}}:line")).await == count).await;
    }
}

pub fn command(line: &str) -> Command {
    line.split(' ').collect()
}

#[track_caller]
pub fn until(mut condition: impl AsyncFnMut() -> bool) -> impl Future<Output = ()> {
    let caller = std::panic::Location::caller();
    async move {
        let deadline = Instant::now() + LONG;
        while !condition().await {
            assert!(Instant::now() < deadline, "the condition at {caller} never came true");
            sleep(ms(3)).await;
        }
    }
}

pub async fn sprung(trap: &Trap) {
    until(async || trap.has_sprung()).await;
}

/// Asserts that `work` ends within `limit`.
#[track_caller]
pub fn within<T>(limit: Duration, work: impl Future<Output = T>) -> impl Future<Output = T> {
    let caller = std::panic::Location::caller();
    async move { timeout(limit, work).await.unwrap_or_else(|_| panic!("{caller} took more than {limit:?}")) }
}

#[track_caller]
pub fn assert_fails<T: Debug>(result: Result<T>, kind: ErrorKind, says: &str) -> Error {
    let error = result.unwrap_err();
    assert!(error.kind() == kind && error.to_string().contains(says), "{error:?}");
    error
}

pub async fn next(queue: &Queue) -> Message {
    queue.receive(LONG).await.unwrap().expect("no message came")
}

pub async fn nothing_to_receive(queue: &Queue) -> bool {
    queue.receive(Duration::ZERO).await.unwrap().is_none()
}

pub fn text(message: &Message) -> String {
    message.body().text().unwrap().into()
}

pub fn numbers(count: usize) -> Vec<String> {
    (0..count).map(|number| number.to_string()).collect()
}

/// `[ready, active, delayed, dead]`
pub async fn counts(queue: &Queue) -> [u64; 4] {
    let stats = queue.stats().await.unwrap();
    [stats.ready, stats.active, stats.delayed, stats.dead]
}

pub async fn await_counts(queue: &Queue, expected: [u64; 4]) {
    until(async || counts(queue).await == expected).await;
}

/// What handlers have seen, in order.
#[derive(Clone)]
pub struct Log<T = String>(Arc<Mutex<Vec<T>>>);

impl<T: Clone> Log<T> {
    pub fn new() -> Self {
        Self(Arc::default())
    }

    pub fn push(&self, entry: T) {
        self.0.lock().unwrap().push(entry);
    }

    pub fn all(&self) -> Vec<T> {
        self.0.lock().unwrap().clone()
    }

    pub async fn first(&self, count: usize) -> Vec<T> {
        until(async || self.0.lock().unwrap().len() >= count).await;
        self.all()
    }
}

/// Starts a worker that logs each message's text and then runs `handler`.
pub fn consume<F>(
    queue: &Queue,
    concurrency: usize,
    handler: impl Fn(Message) -> F + Send + Sync + 'static,
) -> (Worker, Log)
where
    F: Future<Output = Result<(), Failure>> + Send + 'static,
{
    let log = Log::new();
    let seen = log.clone();
    let worker = queue.consume(ConsumeOptions::default().concurrency(concurrency), move |message| {
        seen.push(text(&message));
        handler(message)
    });
    (worker.unwrap(), log)
}

pub async fn succeed(_: Message) -> Result<(), Failure> {
    Ok(())
}

pub async fn hang(_: Message) -> Result<(), Failure> {
    std::future::pending().await
}
