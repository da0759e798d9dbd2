//! Runs a lock scenario for every kind of lock at once, each in a namespace and behind a proxy of its own.

use std::sync::Arc;

use crate::support::*;

/// Two locks of one kind and name exclude each other, but for two readers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Mutex,
    Reader,
    Writer,
    /// Two permits of three.
    Semaphore,
    /// The name, and one that comes after it.
    Several,
}

pub const EXCLUSIVE: &[Kind] = &[Kind::Mutex, Kind::Writer, Kind::Semaphore, Kind::Several];
pub const ALL: &[Kind] = &[Kind::Mutex, Kind::Reader, Kind::Writer, Kind::Semaphore, Kind::Several];

impl Kind {
    pub fn lock_with(self, client: &Client, name: &str, options: LockOptions) -> Lock {
        match self {
            Self::Mutex => client.lock_with(name, options),
            Self::Reader => client.rwlock_with(name, options).map(|lock| lock.read()),
            Self::Writer => client.rwlock_with(name, options).map(|lock| lock.write()),
            Self::Semaphore => client.semaphore_with(name, 3, options.weight(2)),
            Self::Several => client.multi_lock_with([&format!("{name}+"), name], options),
        }
        .unwrap()
    }
}

pub struct LockRig {
    pub kind: Kind,
    pub deployment: Arc<Deployment>,
    /// Stands in front of the server that has the locks.
    pub proxy: Proxy,
    pub client: Client,
    options: ClientOptions,
}

/// On whichever deployment `$REDKIT_DEPLOYMENT` names.
pub fn each(kinds: &[Kind], scenario: impl AsyncFn(LockRig) + Sync) {
    let deployment = Arc::new(Deployment::start(&deployment_kind()));
    run(kinds, || deployment.clone(), scenario);
}

/// For a scenario that uses the proxy: on a Cluster if `$REDKIT_DEPLOYMENT` names one, else on one server.
pub fn each_proxied(kinds: &[Kind], scenario: impl AsyncFn(LockRig) + Sync) {
    let deployment = Arc::new(start_plain());
    run(kinds, || deployment.clone(), scenario);
}

/// The same, for a scenario that needs its servers to itself.
pub fn each_apart(kinds: &[Kind], scenario: impl AsyncFn(LockRig) + Sync) {
    run(kinds, || Arc::new(start_plain()), scenario);
}

fn start_plain() -> Deployment {
    Deployment::start(if deployment_kind().ends_with("cluster") { "cluster" } else { "single" })
}

fn run(
    kinds: &[Kind],
    deployment: impl Fn() -> Arc<Deployment> + Sync,
    scenario: impl AsyncFn(LockRig) + Sync,
) {
    let run_one = |kind| {
        let deployment = deployment();
        let proxy = Proxy::start(deployment.servers[deployment.primary_of("x").unwrap()].port);
        proxy.pose_as_its_server();
        let options = ClientOptions::default().namespace(format!("{{x}}{kind:?}:"));
        let client = Client::new(&deployment.url, options.clone()).unwrap();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(scenario(LockRig { kind, deployment, proxy, client, options }));
    };
    std::thread::scope(|scope| {
        for &kind in kinds {
            let thread = std::thread::Builder::new().name(format!("{kind:?}"));
            thread.spawn_scoped(scope, move || run_one(kind)).unwrap();
        }
    });
}

impl LockRig {
    pub fn lock(&self, client: &Client, name: &str) -> Lock {
        self.kind.lock_with(client, name, LockOptions::default())
    }

    pub fn leased(&self, client: &Client, name: &str, lease: Duration) -> Lock {
        self.kind.lock_with(client, name, LockOptions::default().lease(lease))
    }

    /// One that this kind excludes, on a direct connection.
    pub fn rival(&self, name: &str) -> Lock {
        let kind = if self.kind == Kind::Reader { Kind::Writer } else { self.kind };
        kind.lock_with(&self.client, name, LockOptions::default())
    }

    pub fn direct(&self) -> Client {
        Client::new(&self.deployment.url, self.options.clone()).unwrap()
    }

    /// With the scripts loaded, so that a trapped request is one that runs.
    pub async fn proxied(&self, timeout: Duration) -> Client {
        // No other node knows this account, so none can show the client a way round the proxy.
        self.server().ask("ACL SETUSER proxied on >pw ~* &* +@all");
        let client = Client::new(
            &self.proxy.url().replace("//", "//proxied:pw@"),
            self.options.clone().timeout(timeout),
        )
        .unwrap();
        self.lock(&client, "warm").acquire().await.unwrap().release().await.unwrap();
        client
    }

    /// The server that has the locks.
    pub fn server(&self) -> &Server {
        &self.deployment.servers[self.deployment.primary_of("x").unwrap()]
    }

    pub fn key(&self, name: &str) -> String {
        format!("{}{name}", self.options.namespace)
    }

    pub async fn call(&self, line: &str) -> Reply {
        self.client.call(command(line)).await.unwrap()
    }

    pub async fn keys(&self) -> Vec<Reply> {
        self.call(&format!("KEYS {}*", self.key(""))).await.as_array().unwrap().into()
    }

    pub async fn state(&self, name: &str) -> LockState {
        self.client.inspect_lock(name).await.unwrap()
    }

    pub async fn is_held(&self, name: &str) -> bool {
        !self.state(name).await.holders.is_empty()
    }

    pub async fn await_waiters(&self, name: &str, count: usize) {
        until(async || self.state(name).await.waiters.len() == count).await;
    }
}

/// Joins the line, and when its turn comes logs `label` and releases.
pub fn queue_up(lock: &Lock, log: &Log, label: &str) -> tokio::task::JoinHandle<()> {
    let (lock, log, label) = (lock.clone(), log.clone(), label.to_owned());
    tokio::spawn(async move {
        let guard = lock.acquire().await.unwrap();
        log.push(label);
        guard.release().await.unwrap();
    })
}
