//! Faults between the clients and the servers.

use std::io::Write;
use std::net::TcpStream;
use std::sync::Arc;
use std::thread::sleep;
use std::time::{Duration, Instant};

use fastrand::Rng;
use redkit_tests::{Deployment, Fault as Mishap, Proxy, Stall, contains};

use super::{Fault, linger_briefly_or_long};
use crate::run::{CLIENT, Run};

const AMBUSH: Duration = Duration::from_millis(200);

pub struct Network {
    /// The servers', and then the Sentinels'.
    pub fronts: Vec<Arc<Proxy>>,
    ports: Vec<u16>,
}

/// Holds up one driver's connections.
pub fn cut_off(seat: usize, front: &Proxy) -> Stall {
    let password = format!("{CLIENT}{seat}\r\n");
    front.stall(move |opening| contains(opening, password.as_bytes()))
}

impl Network {
    pub fn of(deployment: &Deployment) -> Self {
        let Deployment { servers, sentinels, .. } = deployment;
        Self {
            fronts: servers.iter().chain(sentinels).flat_map(|server| server.front.clone()).collect(),
            ports: servers.iter().map(|server| server.port).collect(),
        }
    }

    pub fn strike(&self, run: &Run, fault: Fault, random: &mut Rng) -> bool {
        match fault {
            Fault::LoseReply => self.ambush(run, Mishap::LoseReply, random),
            Fault::DelayReply => self.ambush(run, Mishap::DelayReply, random),
            Fault::LoseRequest => self.ambush(run, Mishap::Silence, random),
            Fault::LateRequest => self.ambush(run, Mishap::DelayRequest, random),
            Fault::CutClient => {
                let (seat, wholly) = (random.usize(..run.plan.drivers.len()), random.bool());
                let fronts = self.fronts.iter().filter(|_| wholly || random.bool());
                let cuts: Vec<_> = fronts.map(|front| cut_off(seat, front)).collect();
                linger_briefly_or_long(random);
                !cuts.is_empty()
            }
            // No reply is awaited, since a server may be frozen.
            _ => {
                let flush = |&port| TcpStream::connect(("127.0.0.1", port))?.write_all(b"SCRIPT FLUSH\r\n");
                self.ports.iter().flat_map(flush).count() > 0
            }
        }
    }

    /// Lies in wait at every server for a few kinds of request.
    fn ambush(&self, run: &Run, mishap: Mishap, random: &mut Rng) -> bool {
        let mut needles = Vec::from_iter(run.plan.work.iter().flat_map(|work| work.needles()));
        needles.extend(["WAIT"].iter().filter(|_| self.ports.len() > 1));
        let needles = random.choose_multiple(needles, 4);
        let fronts = self.fronts[..self.ports.len()].iter();
        let traps: Vec<_> =
            fronts.flat_map(|front| needles.iter().map(|it| front.ambush(it, mishap))).collect();
        let (set, sprung) = (Instant::now(), || traps.iter().filter(|trap| trap.has_sprung()).count());
        while sprung() < needles.len() && set.elapsed() < AMBUSH {
            sleep(Duration::from_millis(5));
        }
        if sprung() > 0 && matches!(mishap, Mishap::DelayReply | Mishap::DelayRequest) {
            linger_briefly_or_long(random);
        }
        let hit = sprung() > 0;
        traps.iter().for_each(|trap| trap.lift());
        hit
    }
}
