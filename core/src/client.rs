use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crate::connection::{Credentials, Dialer, Endpoint, Server, Slot};
use crate::fork::PerProcess;
use crate::keys::Namespace;
use crate::monitor::{Counters, Journal, Monitor, Outlet};
use crate::session::Session;
use crate::{Command, Error, Queue, QueueOptions, Reply, Result, Worker, command, limits, queue};

/// Connects to a server with default options, and checks that it answers.
pub async fn connect(url: &str) -> Result<Client> {
    let client = Client::new(url, ClientOptions::default())?;
    client.connect().await?;
    Ok(client)
}

/// Settings for a [`Client`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ClientOptions {
    /// Goes in front of the name of every lock, queue, cache, filter and limiter. Commands are sent as they are.
    pub namespace: String,
    /// How long a call tries to reach the server, or bears its silence. Default: 5 s.
    pub timeout: Duration,
    /// Use locks and queues even where the server's eviction policy could delete their keys.
    pub allow_eviction: bool,
    /// How many blocking commands, long pipelines and transactions can run at once. Default: 128.
    pub pool_size: usize,
    /// How many of their connections stay open when idle. Default: 32.
    pub pool_idle: usize,
    /// How long one waits for a free connection. Default: 5 s.
    pub pool_wait: Duration,
    /// How many replicas must have a grant, a renewal or a send before it counts. Default: all under Sentinel
    /// or on a Cluster, and otherwise one, where the primary has any.
    pub replicas: Option<usize>,
    /// A lock or a message that is held for this long is reported, and its worker is stuck. Default: 10 minutes.
    pub warn_after: Duration,
}

impl Default for ClientOptions {
    fn default() -> Self {
        Self {
            namespace: String::new(),
            timeout: Duration::from_secs(5),
            allow_eviction: false,
            pool_size: 128,
            pool_idle: 32,
            pool_wait: Duration::from_secs(5),
            replicas: None,
            warn_after: Duration::from_secs(600),
        }
    }
}

#[expect(missing_docs, reason = "each sets the field of its name")]
impl ClientOptions {
    pub fn namespace(self, namespace: impl Into<String>) -> Self {
        Self { namespace: namespace.into(), ..self }
    }

    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    pub fn allow_eviction(self, allow_eviction: bool) -> Self {
        Self { allow_eviction, ..self }
    }

    pub fn pool_size(self, pool_size: usize) -> Self {
        Self { pool_size, ..self }
    }

    pub fn pool_idle(self, pool_idle: usize) -> Self {
        Self { pool_idle, ..self }
    }

    pub fn replicas(self, replicas: usize) -> Self {
        Self { replicas: Some(replicas), ..self }
    }

    pub fn pool_wait(self, pool_wait: Duration) -> Self {
        Self { pool_wait, ..self }
    }

    pub fn warn_after(self, warn_after: Duration) -> Self {
        Self { warn_after, ..self }
    }
}

/// A handle on one server. Clones share connections, and any thread, runtime or forked child may use it.
#[derive(Clone)]
pub struct Client(Arc<Shared>);

struct Shared {
    server: Server,
    dialer: Arc<Dialer>,
    namespace: Namespace,
    options: ClientOptions,
    outlet: Outlet,
    session: PerProcess<Session>,
    closed: AtomicBool,
}

impl Client {
    /// Makes a client that connects on first use.
    pub fn new(url: &str, options: ClientOptions) -> Result<Self> {
        Self::with_outlet(Some(url), options, Outlet::default())
    }

    /// Makes a client for the server that `REDIS_URL` names.
    pub fn from_env(options: ClientOptions) -> Result<Self> {
        Self::with_outlet(None, options, Outlet::default())
    }

    pub(crate) fn with_outlet(url: Option<&str>, options: ClientOptions, outlet: Outlet) -> Result<Self> {
        let Some(url) = url else {
            let url = std::env::var("REDIS_URL")
                .map_err(|_| Error::invalid("no server was named: pass a URL, or set REDIS_URL"))?;
            return Self::with_outlet(Some(&url), options, outlet)
                .map_err(|error| error.context("REDIS_URL"));
        };
        limits::duration("warn_after", options.warn_after.min(limits::MAX_DURATION), limits::MIN_TIMEOUT)?;
        limits::duration("timeout", options.timeout, limits::MIN_TIMEOUT)?;
        limits::count("pool_size", options.pool_size, limits::MAX_CONCURRENCY)?;
        let server = Server::parse(url)?;
        let tls = server.tls.as_ref().map(|files| files.load()).transpose()?;
        Ok(Self(Arc::new(Shared {
            dialer: Arc::new(Dialer { tls, credentials: server.credentials.clone().into() }),
            server,
            namespace: Namespace::new(options.namespace.clone())?,
            options,
            outlet,
            session: PerProcess::default(),
            closed: AtomicBool::new(false),
        })))
    }

    /// Connects now, to find a wrong address or password early.
    pub async fn connect(&self) -> Result<()> {
        let ping = Command::new("PING");
        self.session()?.calls.read(Slot::ANY, (&ping).into()).await.map(drop)
    }

    /// Replaces the URL's user and password, for credentials that rotate. New connections log in with them,
    /// and open ones do before their next request, so held locks and running workers carry on.
    pub fn set_credentials(&self, user: Option<&str>, password: &str) {
        self.0
            .dialer
            .credentials
            .store(Arc::new(Credentials { user: user.map(Into::into), password: Some(password.into()) }));
    }

    /// Runs any command, once. One that would change the shared connection's state is refused.
    pub async fn call(&self, command: Command) -> Result<Reply> {
        command::call(&*self.session()?, command).await
    }

    /// The queue whose list of ready messages is `name`, with default options.
    pub fn queue(&self, name: &str) -> Result<Queue> {
        self.queue_with(name, QueueOptions::default())
    }

    /// The queue whose list of ready messages is `name`.
    pub fn queue_with(&self, name: &str, options: QueueOptions) -> Result<Queue> {
        Queue::new(self.clone(), self.0.namespace.name("a queue's name", name)?, options)
    }

    /// What it has done in this process so far. It costs no round trip.
    pub fn counters(&self) -> Counters {
        self.0.session.get().map_or_else(Counters::default, |session| session.monitor.tallies.read())
    }

    /// Stops workers as [`Worker::stop`] does, releases guards, and disconnects.
    pub async fn close(&self) {
        self.close_within(Worker::STOP_TIMEOUT).await;
    }

    /// Closes, giving handlers that have started `timeout` to finish. Called from a handler, it returns
    /// at once and the client closes behind it.
    pub async fn close_within(&self, timeout: Duration) {
        if queue::in_handler() {
            let client = self.clone();
            tokio::spawn(async move { client.shut_down(timeout).await });
        } else {
            self.shut_down(timeout).await;
        }
    }

    async fn shut_down(&self, timeout: Duration) {
        self.stop_workers(timeout).await;
        self.0.closed.store(true, Ordering::SeqCst);
        if let Some(session) = self.0.session.get() {
            session.close().await;
        }
        self.journal().flush().await;
    }

    pub(crate) async fn stop_workers(&self, timeout: Duration) {
        if let Some(session) = self.0.session.get() {
            session.stop_workers(timeout).await;
        }
    }

    /// Waits until the guards dropped so far are released on the server, and the events so far are logged. Call
    /// it before the process exits.
    pub async fn flush(&self) {
        if let Some(session) = self.0.session.get() {
            session.flush().await;
        }
        self.journal().flush().await;
    }

    pub(crate) fn journal(&self) -> &Journal {
        &self.0.outlet.journal
    }

    #[cfg(feature = "seam")]
    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub(crate) fn namespace(&self) -> &Namespace {
        &self.0.namespace
    }

    pub(crate) fn session(&self) -> Result<Arc<Session>> {
        let Shared { server, dialer, namespace, options, outlet, session, closed } = &*self.0;
        if closed.load(Ordering::SeqCst) {
            return Err(Error::closed());
        }
        session.get_or_make(|| {
            let monitor = Arc::new(Monitor::new(outlet.clone()));
            let endpoint = Endpoint::new(server.clone(), dialer.clone(), options.clone(), monitor);
            Session::new(endpoint, namespace.clone(), options.warn_after).map(Arc::new)
        })
    }
}

impl std::fmt::Debug for Client {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Client({})", self.0.server.addresses[0])
    }
}
