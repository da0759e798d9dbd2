use std::time::Duration;

use crate::{Fault, Program, Work};

/// Every client's `timeout`, and the lease of every lock and queue. Both are short, so that faults outlast them.
pub const TIMEOUT: Duration = Duration::from_secs(2);
pub const LEASE: Duration = Duration::from_secs(1);

/// How long work may stand still once the faults have stopped.
pub const PATIENCE: Duration = Duration::from_secs(40);

/// What one run does.
#[derive(Clone)]
pub struct Plan {
    /// Decides every choice of the workload and the faults. How they interleave is up to the machine.
    pub seed: u64,
    /// As [`Deployment::proxied`](redkit_tests::Deployment::proxied) names it.
    pub topology: String,
    /// How long faults go on. Each kind of fault of a server strikes once, even if that takes longer.
    pub duration: Duration,
    /// How long queues may then fail to shrink, and redkit's keys to go.
    pub patience: Duration,
    pub drivers: Vec<Program>,
    pub work: Vec<Work>,
    pub faults: Vec<Fault>,
    /// The clients' option of that name.
    pub replicas: Option<usize>,
    /// Text that the proxies replace in every request, to remove a safeguard.
    pub rewrite: Option<(&'static str, &'static str)>,
}

impl Plan {
    /// All the work, under all the faults that the topology can have.
    pub fn new(seed: u64, topology: &str, duration: Duration, drivers: Vec<Program>) -> Self {
        Self {
            seed,
            topology: topology.into(),
            duration,
            patience: PATIENCE,
            drivers,
            work: Work::ALL.into(),
            faults: Fault::ALL.into_iter().filter(|fault| fault.can_strike(topology)).collect(),
            replicas: None,
            rewrite: None,
        }
    }
}
