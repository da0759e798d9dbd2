//! Asking Sentinels about the primary.

use std::time::Duration;

use super::dial::{first_answers, within};
use super::endpoint::field;
use super::quorum::{NEWS, Testimony};
use super::url::{Address, Sentinel};
use super::{Command, Endpoint, Reply};
use crate::Result;

/// The states of a failover in which the new primary has taken over.
const PROMOTED: [&str; 2] = ["reconf_slaves", "update_config"];
const PING_PERIOD: Duration = Duration::from_secs(1);

fn address_of(instance: &Reply) -> Option<Address> {
    Some(Address::Tcp { host: field(instance, "ip")?.into(), port: field(instance, "port")?.parse().ok()? })
}

fn has_flag(instance: &Reply, flags: &[&str]) -> bool {
    field(instance, "flags").is_none_or(|own| flags.iter().any(|flag| own.contains(flag)))
}

fn number(instance: &Reply, name: &str) -> Option<u64> {
    field(instance, name)?.parse().ok()
}

fn silence(instance: &Reply) -> Option<Duration> {
    number(instance, "last-ok-ping-reply").map(Duration::from_millis)
}

/// A promotion drops a replica's connections too, so one that is only disconnected must have been so for a while.
fn is_down(replica: &Reply) -> bool {
    let is_long_silent = silence(replica).is_some_and(|silence| silence > PING_PERIOD + NEWS);
    has_flag(replica, &["_down"]) || (has_flag(replica, &["disconnected"]) && is_long_silent)
}

/// The primary and its replicas, as one Sentinel sees them.
struct View {
    from: Address,
    /// Grows with each failover.
    epoch: Option<u64>,
    sentinels: usize,
    primary: Reply,
    replicas: Vec<Reply>,
}

impl View {
    fn new(from: Address, mut primary: Reply, replicas: &Reply) -> Self {
        let (epoch, others) = (number(&primary, "config-epoch"), number(&primary, "num-other-sentinels"));
        let mut replicas = replicas.as_array().unwrap_or_default().to_vec();
        // The Sentinel that leads a failover lists the old primary until every replica follows the new one.
        let has_switched = field(&primary, "failover-state").is_some_and(|state| PROMOTED.contains(&state));
        let is_promoted = |replica: &&mut Reply| has_switched && has_flag(replica, &["promoted"]);
        if let Some(promoted) = replicas.iter_mut().find(is_promoted) {
            std::mem::swap(&mut primary, promoted);
        }
        Self { from, epoch, sentinels: others.unwrap_or(0) as usize + 1, primary, replicas }
    }

    fn testimony(&self, primary: &Address) -> Testimony {
        let own = &self.primary;
        let follows = |replica: &&Reply| {
            field(replica, "master-port") == field(own, "port")
                && field(replica, "master-host") == field(own, "ip")
        };
        let up = || self.replicas.iter().filter(|replica| !is_down(replica));
        // Just after a failover Sentinel has yet to reconnect, which is no doubt about the primary.
        let is_sure = address_of(own).as_ref() == Some(primary) && !has_flag(own, &["_down", "failover"]);
        let is_in_touch = !has_flag(own, &["disconnected"]) && number(own, "last-ping-sent") == Some(0);
        Testimony {
            known: self.replicas.len(),
            // It learns whom a replica follows only every ten seconds.
            vouched_for: if up().all(|replica| follows(&replica)) { self.replicas.len() } else { 0 },
            promotable: is_sure.then(|| up().filter(follows).count()),
            silence: silence(own).filter(|_| is_in_touch),
        }
    }
}

fn about(sentinel: &Sentinel, what: &str) -> Command {
    Command::new("SENTINEL").arg(what).arg(&sentinel.service)
}

impl Endpoint {
    async fn ask_sentinels(
        &self,
        sentinel: &Sentinel,
        addresses: &[Address],
        enough: usize,
    ) -> Result<Vec<View>> {
        let ask = |from: Address| async move {
            let mut line = self.dialer.dial(&from, sentinel.credentials.clone()).await?;
            let primary = line.ask(about(sentinel, "MASTER")).await?;
            Ok(View::new(from, primary, &line.ask(about(sentinel, "REPLICAS")).await?))
        };
        let views = first_answers(self.timeout, addresses, enough, ask).await;
        views.map_err(|error| error.context(format_args!("ask Sentinel for {:?}", sentinel.service)))
    }

    /// Goes by the newest view. Returns the primary's address, and the views with that one first.
    async fn follow(&self, sentinel: &Sentinel) -> Result<(Address, Vec<View>)> {
        let addresses = &self.server.addresses;
        let mut views = self.ask_sentinels(sentinel, addresses, addresses.len() / 2 + 1).await?;
        views.sort_by_key(|view| std::cmp::Reverse(view.epoch));
        let primary = views[0].primary.parse(address_of)?;
        self.seed.move_to(primary.clone());
        Ok((primary, views))
    }

    pub(super) async fn follow_sentinels(&self) -> Result<()> {
        let Some(sentinel) = &self.server.sentinel else { return Ok(()) };
        self.follow(sentinel).await.map(drop)
    }

    /// The Sentinels that one of them knows, since the URL need not name them all.
    async fn peers_of(&self, sentinel: &Sentinel, address: &Address) -> Result<Vec<Address>> {
        let listed = within(self.timeout, address, async {
            let mut line = self.dialer.dial(address, sentinel.credentials.clone()).await?;
            line.ask(about(sentinel, "SENTINELS")).await
        });
        Ok(listed.await?.as_array().unwrap_or_default().iter().filter_map(address_of).collect())
    }

    /// Follows the primary. One Sentinel will do if it `is_whole` with the replicas that that one knows.
    ///
    /// A Sentinel that is cut off with the primary misses the same replicas. So it takes half of them, which
    /// leaves too few to promote one.
    pub(super) async fn ask_sentinels_about_replicas(
        &self,
        is_whole: impl Fn(usize) -> bool,
    ) -> Result<Testimony> {
        let Some(sentinel) = &self.server.sentinel else { return Ok(Testimony::default()) };
        let (primary, mut views) = self.follow(sentinel).await?;
        let half = if is_whole(views[0].replicas.len()) { 1 } else { views[0].sentinels.div_ceil(2) };
        if views.len() < half {
            views.truncate(1);
            let others = self.peers_of(sentinel, &views[0].from).await.unwrap_or_default();
            views.extend(self.ask_sentinels(sentinel, &others, half - 1).await.unwrap_or_default());
        }
        let heard =
            views.iter().map(|view| view.testimony(&primary)).reduce(Testimony::and).unwrap_or_default();
        Ok(if views.len() >= half { heard } else { heard.unconfirmed() })
    }
}
