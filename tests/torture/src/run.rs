//! One run from start to end, and what its parts share.

use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use fastrand::Rng;
use redkit::{Client, ClientOptions};
use redkit_tests::Deployment;
use tokio::sync::watch;

use crate::check::{Promise, Violation, check};
use crate::driver::Driver;
use crate::history::{History, Name, Span, Time};
use crate::plan::{LEASE, TIMEOUT};
use crate::{Plan, Report, faults, workload};

/// A killed server's writes are in the system's hands, so they survive with no `fsync`.
const PERSISTENT: &str = "appendonly yes\nappendfsync no\nauto-aof-rewrite-min-size 16mb";
/// Every client's password starts so, which lets a proxy tell whose a connection is.
pub const CLIENT: &str = "client-";

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Phase {
    /// Until everything has worked once.
    WarmUp,
    Faults,
    /// Everything must work again.
    Recovery,
    /// Only consumers go on.
    Draining,
    Over,
}

pub struct Run {
    pub plan: Plan,
    pub phase: watch::Sender<Phase>,
    /// The conductor's own client, which reads what is on the servers.
    pub observer: Client,
    /// For each driver and kind of call, when the last one that succeeded began.
    pub progress: Mutex<HashMap<(usize, Name), Time>>,
    history: Mutex<History>,
    drivers: Mutex<Vec<Arc<Driver>>>,
    url: String,
    log: File,
    began: Instant,
    ids: AtomicUsize,
    numbers: AtomicUsize,
}

impl Run {
    pub fn now(&self) -> Time {
        self.began.elapsed()
    }

    pub fn since(&self, from: Time) -> Span {
        Span { from, to: self.now() }
    }

    pub fn is_before(&self, phase: Phase) -> bool {
        *self.phase.borrow() < phase
    }

    pub fn has_faults(&self) -> bool {
        *self.phase.borrow() == Phase::Faults
    }

    pub fn history(&self) -> MutexGuard<'_, History> {
        self.history.lock().unwrap()
    }

    pub fn mishap(&self, promise: Promise, detail: String) {
        self.history().mishaps.push(Violation { promise, detail: format!("at {:?}, {detail}", self.now()) });
    }

    /// Adds a line among the drivers' warnings.
    pub fn log(&self, text: impl std::fmt::Display) {
        let _ = (&self.log).write_all(format!("{:.3?} {text}\n", self.now()).as_bytes());
    }

    pub fn new_id(&self) -> u64 {
        self.ids.fetch_add(1, Ordering::Relaxed) as u64
    }

    pub fn new_numbers(&self, count: usize) -> std::ops::Range<usize> {
        let first = self.numbers.fetch_add(count, Ordering::Relaxed);
        first..first + count
    }

    pub fn driver(&self, seat: usize) -> Arc<Driver> {
        self.drivers.lock().unwrap()[seat].clone()
    }

    fn start_driver(&self, seat: usize) -> Arc<Driver> {
        let [timeout, lease] = [TIMEOUT, LEASE].map(|time| time.as_millis().to_string());
        let replicas = self.plan.replicas.map_or("-".into(), |count| count.to_string());
        let url = url_for(&self.url, &seat.to_string());
        Driver::start(&self.plan.drivers[seat], &[url, timeout, lease, replicas], &self.log)
    }

    pub fn kill_driver(&self, seat: usize) {
        if !self.driver(seat).kill() {
            self.mishap(
                Promise::NoSurprise,
                format!("the {} driver had exited", self.plan.drivers[seat].name),
            );
        }
    }

    pub fn replace_driver(&self, seat: usize) {
        let fresh = self.start_driver(seat);
        self.drivers.lock().unwrap()[seat] = fresh;
    }
}

/// The servers' default user takes any password, and the Sentinels' user for clients does too.
fn url_for(url: &str, client: &str) -> String {
    url.replace("://", &format!("://default:{CLIENT}{client}@"))
        .replace("sentinel_password=watch", &format!("sentinel_user=app&sentinel_password={CLIENT}{client}"))
}

/// Carries out a plan on servers of its own, and judges the history.
pub fn run(plan: Plan) -> Report {
    let mut deployment = Deployment::proxied(&plan.topology, PERSISTENT);
    faults::prepare(&deployment);
    let fronts: Vec<_> = deployment.servers.iter().flat_map(|server| server.front.clone()).collect();
    if let Some((from, to)) = plan.rewrite {
        fronts.iter().for_each(|front| front.rewrite(from, to));
    }
    let folder = tempfile::Builder::new().prefix("redkit-torture-").tempdir().unwrap();
    let options = ClientOptions::default().timeout(Duration::from_secs(10));
    let run = Arc::new(Run {
        phase: watch::Sender::new(Phase::WarmUp),
        observer: Client::new(&url_for(&deployment.url, "observer"), options).unwrap(),
        progress: Mutex::default(),
        history: Mutex::default(),
        drivers: Mutex::default(),
        url: deployment.url.clone(),
        log: File::options().create(true).append(true).open(folder.path().join("log")).unwrap(),
        began: Instant::now(),
        ids: AtomicUsize::new(0),
        numbers: AtomicUsize::new(0),
        plan,
    });
    let seats = 0..run.plan.drivers.len();
    *run.drivers.lock().unwrap() = seats.clone().map(|seat| run.start_driver(seat)).collect();

    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
    let mut random = Rng::with_seed(run.plan.seed);
    let cast = runtime.block_on(workload::start(&run, random.fork()));
    faults::inject(&run, &mut deployment, random.fork());
    runtime.block_on(workload::finish(&run, cast));
    seats.for_each(|seat| run.kill_driver(seat));

    let found_text = run.plan.rewrite.is_none() || fronts.iter().any(|front| front.rewritten() > 0);
    assert!(found_text, "no request had the text to rewrite: {:?}", run.plan.rewrite);
    let history = std::mem::take(&mut *run.history());
    Report { violations: check(&history), history, plan: run.plan.clone(), took: run.now(), folder }
}
