//! Asking a Cluster whether a primary that misses a replica could be replaced by it.

use std::time::Duration;

use super::cluster::{Shard, shards_of};
use super::dial::first_answers;
use super::quorum::Testimony;
use super::url::Address;
use super::{Endpoint, Node, Reply};
use crate::Result;

/// In this order, a failover between the two answers shows in the slots.
const QUESTIONS: [&str; 2] = ["NODES", "SLOTS"];
/// A member pings some other at least this often, so its latest answer tells its time to within that.
const PING_PERIOD: Duration = Duration::from_secs(1);

/// A line of `CLUSTER NODES`.
struct Member<'a> {
    id: &'a str,
    primary_id: &'a str,
    has_failed: bool,
    is_connected: bool,
    /// In milliseconds since 1970, or 0 if there is none.
    unanswered_ping: u64,
    last_pong: u64,
}

fn member(line: &str) -> Option<Member<'_>> {
    let [id, _, flags, primary_id, ping, pong, _, link, ..] = Vec::from_iter(line.split(' '))[..] else {
        return None;
    };
    Some(Member {
        id,
        primary_id,
        has_failed: flags.split(',').any(|flag| flag.starts_with("fail")),
        is_connected: link == "connected",
        unanswered_ping: ping.parse().ok()?,
        last_pong: pong.parse().ok()?,
    })
}

/// `None` if the witness takes another for the primary.
fn testimony(shards: &[Shard], nodes: &Reply, primary: &Address) -> Option<Testimony> {
    let id = &shards.iter().find(|shard| shard.members[0] == *primary)?.primary_id;
    let members = Vec::from_iter(nodes.as_str()?.lines().filter_map(member));
    let replicas = || members.iter().filter(|member| member.primary_id == id);
    let primary = members.iter().find(|member| member.id == id)?;
    let since_pong = members.iter().map(|member| member.last_pong).max()? - primary.last_pong;
    let known = replicas().count();
    // One that is cut off with the primary must not pass for another that the primary misses.
    let went_alone = |replica: &Member| known == 1 || replica.unanswered_ping < primary.last_pong;
    let is_up = |replica: &&Member| !replica.has_failed && (replica.is_connected || !went_alone(replica));
    Some(Testimony {
        known,
        vouched_for: known,
        promotable: (primary.is_connected && !primary.has_failed).then(|| replicas().filter(is_up).count()),
        silence: (primary.unanswered_ping == 0)
            .then(|| Duration::from_millis(since_pong).saturating_add(PING_PERIOD)),
    })
}

impl Endpoint {
    /// One member will do if the primary `is_whole` with the replicas that it knows.
    ///
    /// A member that is cut off with the primary misses the same replicas. So it takes half of the primaries,
    /// this one included, which leaves too few votes to promote one.
    pub(super) async fn ask_cluster_about(
        &self,
        node: &Node,
        is_whole: impl Fn(usize) -> bool,
    ) -> Result<Testimony> {
        let primary = &node.address();
        if self.cluster.load().as_ref().is_some_and(|map| map.members.iter().all(|member| member == primary))
        {
            return Ok(Testimony {
                promotable: Some(0),
                silence: Some(Duration::ZERO),
                ..Testimony::default()
            });
        }
        let (asked, replies) = self.ask_a_member(Some(primary), &QUESTIONS).await?;
        let shards = replies[1].parse(|slots| shards_of(slots, &asked))?;
        let Some(first) = testimony(&shards, &replies[0], primary) else {
            // It has been replaced.
            return self.adopt_slots(&replies[1], &asked).map(|()| Testimony::default());
        };
        let mut voters = Vec::new();
        for Shard { members, .. } in &shards {
            if members[0] != *primary && !voters.contains(&members[0]) {
                voters.push(members[0].clone());
            }
        }
        let needed = voters.len() / 2;
        if is_whole(first.known) || needed == 0 {
            return Ok(first);
        }
        let ask = |voter: Address| async move {
            let replies = self.ask_member(&voter, &QUESTIONS).await?;
            let shards = replies[1].parse(|slots| shards_of(slots, &voter))?;
            Ok(testimony(&shards, &replies[0], primary).unwrap_or_default())
        };
        let heard = first_answers(self.timeout, &voters, needed, ask).await.unwrap_or_default();
        let all = heard.iter().copied().fold(first, Testimony::and);
        Ok(if heard.len() >= needed { all } else { all.unconfirmed() })
    }
}
