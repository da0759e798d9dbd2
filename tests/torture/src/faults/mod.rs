//! What goes wrong. The drivers, the network and the servers each suffer one fault at a time, side by side.

mod health;
mod network;
mod servers;

use std::thread::{scope, sleep};
use std::time::Duration;

use Fault::*;
use fastrand::Rng;
pub use health::prepare;
use network::Network;
use redkit_tests::Deployment;
use servers::Servers;

use crate::run::{Phase, Run};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// The workload cancels some calls. They are counted with the errors, being so many.
    Cancel,
    KillClient,
    /// SIGSTOP, often for longer than the lease.
    FreezeClient,

    /// The request runs, and the connection closes.
    LoseReply,
    DelayReply,
    /// The request is swallowed, and the connection falls silent.
    LoseRequest,
    /// The connection closes, and the request arrives after its repeats.
    LateRequest,
    /// A client reaches some of the servers or none. What it sent arrives afterwards.
    CutClient,
    FlushScripts,

    /// A primary is out of memory.
    FillServer,
    /// SIGSTOP of a primary, not meant to be long enough for a failover.
    FreezeServer,
    /// SIGKILL of a primary, which starts again at once from its append-only file.
    RestartServer,
    /// SIGKILL of a replica, which stays away while its primary goes on alone.
    KillReplica,
    /// A replica does not reach its primary.
    CutReplica,
    /// SIGKILL of a primary, until its replica has taken over.
    KillPrimary,
    /// SIGSTOP of a primary, which wakes up after its replica has taken over.
    FreezePrimary,
    /// A primary and some clients are cut off from all others, until well after its replica has taken over.
    SplitBrain,
    PlannedFailover,
    FreezeSentinel,
    MigrateSlot,
}

#[derive(Clone, Copy, PartialEq)]
enum Victim {
    Calls,
    Clients,
    Network,
    Servers,
}

impl Fault {
    #[rustfmt::skip]
    pub const ALL: [Self; 20] = [
        Cancel, KillClient, FreezeClient, LoseReply, DelayReply, LoseRequest, LateRequest, CutClient, FlushScripts,
        FillServer, FreezeServer, RestartServer, KillReplica, CutReplica, KillPrimary, FreezePrimary, SplitBrain,
        PlannedFailover, FreezeSentinel, MigrateSlot,
    ];

    pub(crate) fn can_strike(self, topology: &str) -> bool {
        match self {
            KillReplica | CutReplica | KillPrimary | FreezePrimary | SplitBrain | PlannedFailover => {
                topology != "single"
            }
            FreezeSentinel => topology.starts_with("sentinel"),
            MigrateSlot => topology.starts_with("cluster"),
            _ => true,
        }
    }

    fn victim(self) -> Victim {
        match self {
            Cancel => Victim::Calls,
            KillClient | FreezeClient => Victim::Clients,
            LoseReply | DelayReply | LoseRequest | LateRequest | CutClient | FlushScripts => Victim::Network,
            _ => Victim::Servers,
        }
    }
}

fn linger(random: &mut Rng, millis: std::ops::Range<u64>) {
    sleep(Duration::from_millis(random.u64(millis)));
}

/// From next to nothing until past a lease, a request's deadline and a waiter's last heartbeat.
fn linger_briefly_or_long(random: &mut Rng) {
    let most = random.choice([50, 500, 1500, 3500]).unwrap();
    linger(random, most / 3..most);
}

/// Deals a victim's faults in shuffled rounds, so that each comes up, while `go_on` says so of the round.
/// `strike` returns false if its fault missed.
fn deal(
    run: &Run,
    victim: Victim,
    mut random: Rng,
    go_on: impl Fn(usize) -> bool,
    mut strike: impl FnMut(Fault, &mut Rng) -> bool,
) {
    let mut deck: Vec<_> = run.plan.faults.iter().copied().filter(|fault| fault.victim() == victim).collect();
    for round in (0..).take_while(|&round| go_on(round)) {
        random.shuffle(&mut deck);
        for &fault in deck.iter().take_while(|_| go_on(round)) {
            let began = run.now();
            run.log(format_args!("{fault:?} begins"));
            if strike(fault, &mut random.fork()) {
                run.history().faults.push((fault, run.since(began)));
            }
            run.log(format_args!("{fault:?} is over"));
            // In a lull, work gets up to speed, so that the next fault has something to hit.
            let is_lull = (victim != Victim::Servers || round > 0) && random.bool();
            let until =
                run.now() + Duration::from_millis(random.u64(if is_lull { 1000..3000 } else { 0..400 }));
            while run.now() < until && go_on(round) {
                sleep(Duration::from_millis(10));
            }
        }
        sleep(Duration::from_millis(10));
    }
}

fn strike_client(run: &Run, fault: Fault, random: &mut Rng) -> bool {
    let seat = random.usize(..run.plan.drivers.len());
    if fault == KillClient {
        run.kill_driver(seat);
        run.replace_driver(seat);
    } else {
        run.driver(seat).signal("STOP");
        linger_briefly_or_long(random);
        run.driver(seat).signal("CONT");
    }
    true
}

/// Ends the other threads' faults, even if the servers' end in a panic.
struct Calm<'a>(&'a Run);

impl Drop for Calm<'_> {
    fn drop(&mut self) {
        self.0.phase.send_replace(Phase::Recovery);
    }
}

/// Returns when the plan's time is up and all is mended.
pub fn inject(run: &Run, deployment: &mut Deployment, mut random: Rng) {
    let (network, end) = (&Network::of(deployment), run.now() + run.plan.duration);
    let [for_clients, for_network] = [random.fork(), random.fork()];
    let mut servers = Servers::new(run, deployment, network);
    run.phase.send_replace(Phase::Faults);
    scope(|scope| {
        let (_calm, go_on) = (Calm(run), |_| run.has_faults());
        scope.spawn(move || {
            deal(run, Victim::Clients, for_clients, go_on, |it, random| strike_client(run, it, random))
        });
        scope.spawn(move || {
            deal(run, Victim::Network, for_network, go_on, |it, random| network.strike(run, it, random))
        });
        let go_on = |round| round == 0 || run.now() < end;
        deal(run, Victim::Servers, random, go_on, |fault, random| servers.strike(fault, random));
    });
    servers.settle();
}
