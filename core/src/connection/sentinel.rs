//! Asking Sentinels about the primary.

use futures_util::stream::{FuturesUnordered, StreamExt};

use super::dial::{more_telling, within};
use super::endpoint::field;
use super::url::{Address, Sentinel};
use super::{Command, Endpoint, Reply};
use crate::{Error, Result};

fn address_of(instance: &Reply) -> Option<Address> {
    Some(Address::Tcp { host: field(instance, "ip")?.into(), port: field(instance, "port")?.parse().ok()? })
}

fn is_healthy(instance: &Reply) -> bool {
    field(instance, "flags").is_some_and(|flags| !flags.contains("_down") && !flags.contains("disconnected"))
}

impl Endpoint {
    /// The primary and its replicas, as one Sentinel sees them.
    async fn ask_sentinel(&self, sentinel: &Sentinel, address: &Address) -> Result<(Reply, Reply)> {
        let mut line = self.dialer.dial(address, sentinel.credentials.clone()).await?;
        let about = |what| Command::new("SENTINEL").arg(what).arg(&sentinel.service);
        Ok((line.ask(about("MASTER")).await?, line.ask(about("REPLICAS")).await?))
    }

    /// Asks all at once, so that one that is frozen costs nothing, and takes the newest answer.
    async fn ask_sentinels(&self, sentinel: &Sentinel) -> Result<(Reply, Reply)> {
        let mut asked = FuturesUnordered::new();
        for address in &self.server.addresses {
            asked.push(within(self.timeout, address, self.ask_sentinel(sentinel, address)));
        }
        let epoch = |(primary, _): &(Reply, Reply)| {
            field(primary, "config-epoch").and_then(|epoch| epoch.parse::<u64>().ok())
        };
        let (mut answers, mut failure) = (Vec::new(), None::<Error>);
        while answers.len() <= self.server.addresses.len() / 2
            && let Some(answer) = asked.next().await
        {
            match answer {
                Ok(answer) => answers.push(answer),
                Err(error) => failure = Some(more_telling(failure, error)),
            }
        }
        let failure = || {
            failure
                .expect("each gave an answer or an error")
                .context(format_args!("ask Sentinel for {:?}", sentinel.service))
        };
        answers.into_iter().max_by_key(epoch).ok_or_else(failure)
    }

    pub(super) async fn follow_sentinels(&self) -> Result<()> {
        self.replicas_by_sentinel().await.map(drop)
    }

    /// Follows the primary. Returns how many of its replicas could take over, or `None` if it is in doubt itself.
    pub(super) async fn replicas_by_sentinel(&self) -> Result<Option<usize>> {
        let Some(sentinel) = &self.server.sentinel else { return Ok(None) };
        let (primary, replicas) = self.ask_sentinels(sentinel).await?;
        self.seed.move_to(primary.parse(address_of)?);
        let follows = |replica: &&Reply| {
            is_healthy(replica)
                && field(replica, "master-port") == field(&primary, "port")
                && field(replica, "master-host") == field(&primary, "ip")
        };
        let count = replicas.as_array().unwrap_or_default().iter().filter(follows).count();
        // Just after a failover Sentinel has yet to reconnect, which is no doubt about the primary.
        Ok(field(&primary, "flags")
            .is_some_and(|flags| !flags.contains("_down") && !flags.contains("failover"))
            .then_some(count))
    }
}
