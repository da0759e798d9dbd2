//! Asking Sentinels about the primary.

use super::dial::first_answers;
use super::endpoint::field;
use super::url::{Address, Sentinel};
use super::{Command, Endpoint, Reply};
use crate::Result;

fn address_of(instance: &Reply) -> Option<Address> {
    Some(Address::Tcp { host: field(instance, "ip")?.into(), port: field(instance, "port")?.parse().ok()? })
}

fn has_flag(instance: &Reply, flags: [&str; 2]) -> bool {
    field(instance, "flags").is_none_or(|own| flags.iter().any(|flag| own.contains(flag)))
}

/// The primary and its replicas, as one Sentinel sees them.
struct View {
    from: Address,
    primary: Reply,
    replicas: Reply,
}

impl View {
    fn number(&self, name: &str) -> Option<usize> {
        field(&self.primary, name)?.parse().ok()
    }

    fn replicas(&self) -> &[Reply] {
        self.replicas.as_array().unwrap_or_default()
    }

    /// How many replicas could take over, or `None` if it doubts that `primary` is the primary.
    fn promotable(&self, primary: &Address) -> Option<usize> {
        let follows = |replica: &&Reply| {
            !has_flag(replica, ["_down", "disconnected"])
                && field(replica, "master-port") == field(&self.primary, "port")
                && field(replica, "master-host") == field(&self.primary, "ip")
        };
        // Just after a failover Sentinel has yet to reconnect, which is no doubt about the primary.
        (address_of(&self.primary)? == *primary && !has_flag(&self.primary, ["_down", "failover"]))
            .then(|| self.replicas().iter().filter(follows).count())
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
            Ok(View { from, primary, replicas: line.ask(about(sentinel, "REPLICAS")).await? })
        };
        let views = first_answers(self.timeout, addresses, enough, ask).await;
        views.map_err(|error| error.context(format_args!("ask Sentinel for {:?}", sentinel.service)))
    }

    /// Goes by the newest view. Returns the primary's address, and the views with that one first.
    async fn follow(&self, sentinel: &Sentinel) -> Result<(Address, Vec<View>)> {
        let addresses = &self.server.addresses;
        let mut views = self.ask_sentinels(sentinel, addresses, addresses.len() / 2 + 1).await?;
        views.sort_by_key(|view| std::cmp::Reverse(view.number("config-epoch")));
        let primary = views[0].primary.parse(address_of)?;
        self.seed.move_to(primary.clone());
        Ok((primary, views))
    }

    pub(super) async fn follow_sentinels(&self) -> Result<()> {
        let Some(sentinel) = &self.server.sentinel else { return Ok(()) };
        self.follow(sentinel).await.map(drop)
    }

    /// Follows the primary. Returns how many of its replicas could take over, or `None` if that is in doubt.
    ///
    /// A Sentinel that is cut off with the primary sees no replica either. So it takes half of them, which
    /// leaves too few to promote one.
    pub(super) async fn replicas_by_sentinel(&self) -> Result<Option<usize>> {
        let Some(sentinel) = &self.server.sentinel else { return Ok(None) };
        let (primary, mut views) = self.follow(sentinel).await?;
        let all = views[0].number("num-other-sentinels").unwrap_or(0) + 1;
        let half = if views[0].replicas().is_empty() { 1 } else { all.div_ceil(2) };
        if views.len() < half {
            // The URL need not name them all.
            views.truncate(1);
            let list = |address: Address| async move {
                self.dialer
                    .dial(&address, sentinel.credentials.clone())
                    .await?
                    .ask(about(sentinel, "SENTINELS"))
                    .await
            };
            let listed = first_answers(self.timeout, &[views[0].from.clone()], 1, list).await?;
            let others =
                Vec::from_iter(listed[0].as_array().unwrap_or_default().iter().filter_map(address_of));
            views.extend(self.ask_sentinels(sentinel, &others, half - 1).await?);
        }
        let most = views.iter().try_fold(0, |most, view| Some(view.promotable(&primary)?.max(most)));
        Ok(most.filter(|_| views.len() >= half))
    }
}
