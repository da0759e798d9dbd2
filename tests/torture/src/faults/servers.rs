//! Faults of the servers, within what docs/deployment.md says that locks and queues survive: each strikes a
//! deployment that is whole, so a primary never fails while a replica is away.

use std::collections::BTreeSet;
use std::thread::sleep;
use std::time::Duration;

use fastrand::Rng;
use redkit_tests::{Deployment, Server, Stall, contains, wait_until};

use super::health::{ask_sentinel, await_whole, replicas_of};
use super::network::{Network, cut_off};
use super::{Fault, linger};
use crate::history::Time;
use crate::run::{CLIENT, Run};

/// How long clients get to notice that a replica is back, before it may have to take over.
const NOTICE: Duration = Duration::from_secs(2);

pub struct Servers<'a> {
    run: &'a Run,
    deployment: &'a mut Deployment,
    network: &'a Network,
    primaries: Vec<usize>,
    /// The replicas have all that was written before this.
    replicated: Time,
    noticed: Time,
}

fn is_client(opening: &[u8]) -> bool {
    contains(opening, CLIENT.as_bytes())
}

impl<'a> Servers<'a> {
    pub fn new(run: &'a Run, deployment: &'a mut Deployment, network: &'a Network) -> Self {
        let (replicated, primaries) = (run.now(), await_whole(deployment));
        Self { run, deployment, network, primaries, replicated, noticed: Time::ZERO }
    }

    /// Waits until the deployment is whole. Any failover since the last time is recorded, meant or not.
    pub fn settle(&mut self) {
        let began = self.run.now();
        let primaries = await_whole(self.deployment);
        if primaries != self.primaries {
            self.run.history().failovers.push(self.run.since(self.replicated));
            self.noticed = self.run.now() + NOTICE;
        }
        (self.primaries, self.replicated) = (primaries, began);
    }

    pub fn strike(&mut self, fault: Fault, random: &mut Rng) -> bool {
        if !matches!(fault, Fault::FillServer | Fault::FreezeSentinel | Fault::MigrateSlot) {
            sleep(self.noticed.saturating_sub(self.run.now()));
        }
        self.settle();
        let primary = *random.choice(&self.primaries).unwrap();
        let mut replicas = replicas_of(self.deployment, &self.deployment.servers[primary]);
        random.shuffle(&mut replicas);
        match fault {
            Fault::FillServer | Fault::FreezeServer | Fault::RestartServer => {
                self.hinder(fault, primary, random)
            }
            Fault::MigrateSlot => {
                let keys = self.deployment.servers[primary].ask("KEYS redkit:*");
                let tags = BTreeSet::from_iter(keys.lines().filter_map(|key| key.split(['{', '}']).nth(1)));
                let Some(tag) = random.choice(tags) else { return false };
                self.deployment.migrate(tag, random.usize(5..50));
            }
            Fault::FreezeSentinel => {
                let sentinel = random.choice(&self.deployment.sentinels).unwrap();
                sentinel.signal("STOP");
                linger(random, 300..1500);
                sentinel.signal("CONT");
            }
            _ if replicas.is_empty() => return false,
            _ => self.part(fault, primary, &replicas, random),
        }
        self.settle();
        if matches!(fault, Fault::RestartServer | Fault::KillReplica | Fault::CutReplica)
            && !replicas.is_empty()
        {
            self.noticed = self.run.now() + NOTICE;
        }
        true
    }

    fn hinder(&mut self, fault: Fault, primary: usize, random: &mut Rng) {
        let is_alone = self.deployment.servers.len() == 1;
        let server = &mut self.deployment.servers[primary];
        match fault {
            Fault::FillServer => {
                server.ask("CONFIG SET maxmemory 1");
                linger(random, 200..1500);
                server.ask("CONFIG SET maxmemory 0");
            }
            Fault::FreezeServer => {
                server.signal("STOP");
                linger(random, 100..if is_alone { 3000 } else { 900 });
                server.signal("CONT");
            }
            _ => server.restart(),
        }
    }

    /// Comes between a primary and some or all of its replicas.
    fn part(&mut self, fault: Fault, primary: usize, replicas: &[usize], random: &mut Rng) {
        let is_replaced = |servers: &[Server]| replicas.iter().any(|&replica| servers[replica].is_primary());
        let await_failover = |deployment: &Deployment| wait_until(|| is_replaced(&deployment.servers));
        let (replica, some) = (replicas[0], &replicas[..random.usize(1..=replicas.len())]);
        let Deployment { servers, sentinels, .. } = &mut *self.deployment;
        match fault {
            Fault::KillReplica => {
                some.iter().for_each(|&replica| servers[replica].kill());
                linger(random, 500..3000);
                some.iter().for_each(|&replica| servers[replica].restart());
            }
            Fault::CutReplica => {
                let names = Vec::from_iter(some.iter().map(|&replica| servers[replica].name_as_replica()));
                let is_cut =
                    move |opening: &[u8]| names.iter().any(|name| contains(opening, name.as_bytes()));
                let _cut = self.network.fronts[primary].stall(is_cut);
                linger(random, 200..3500);
            }
            Fault::KillPrimary => {
                servers[primary].kill();
                await_failover(self.deployment);
                self.deployment.servers[primary].restart();
            }
            Fault::FreezePrimary => {
                servers[primary].signal("STOP");
                await_failover(self.deployment);
                linger(random, 0..500);
                self.deployment.servers[primary].signal("CONT");
            }
            Fault::SplitBrain => {
                let _cuts = self.split(primary, replica, random);
                await_failover(self.deployment);
                // Long enough for the primary to give up on its replica.
                linger(random, 1000..4000);
            }
            _ => wait_until(|| {
                match sentinels.first() {
                    Some(sentinel) => ask_sentinel(sentinel, "SENTINEL FAILOVER main"),
                    None => servers[replica].ask("CLUSTER FAILOVER"),
                };
                (0..100).any(|_| {
                    sleep(Duration::from_millis(50));
                    is_replaced(servers)
                })
            }),
        }
    }

    /// As when a zone is cut off, the primary may have a Sentinel or another replica on its side.
    fn split(&self, primary: usize, replica: usize, random: &mut Rng) -> Vec<Stall> {
        let Deployment { servers, sentinels, .. } = &*self.deployment;
        let all = Vec::from_iter(servers.iter().chain(sentinels));
        let others = (0..all.len()).filter(|other| *other != replica && !self.primaries.contains(other));
        let neighbour = random.choice(Vec::from_iter(others)).filter(|_| random.u32(..4) > 0);
        let side = Vec::from_iter(neighbour.into_iter().chain([primary]));
        let mut cuts =
            self.deployment.split(&Vec::from_iter(side.iter().map(|&inside| all[inside])), is_client);
        // Each driver is on one side, or on the other, or reaches both.
        let turn = random.usize(..3);
        for seat in 0..self.run.plan.drivers.len() {
            for (place, front) in self.network.fronts.iter().enumerate() {
                let is_cut = [side.contains(&place), !side.contains(&place), false][(seat + turn) % 3];
                cuts.extend(is_cut.then(|| cut_off(seat, front)));
            }
        }
        cuts
    }
}
