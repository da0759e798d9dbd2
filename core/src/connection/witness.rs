//! Asking a Cluster whether a primary that sees no replica could be replaced.

use super::cluster::{Shard, shards_of};
use super::dial::first_answers;
use super::url::Address;
use super::{Endpoint, Node, Reply};
use crate::Result;

const QUESTIONS: [&str; 2] = ["SLOTS", "NODES"];

/// A primary's replicas, as one member sees them.
struct Testimony {
    known: usize,
    promotable: usize,
}

/// `None` if the member doubts the primary itself.
fn testimony(shards: &[Shard], nodes: &Reply, primary: &Address) -> Option<Testimony> {
    let id = &shards.iter().find(|shard| shard.members[0] == *primary)?.primary_id;
    // A line is: id, address, flags, its primary's id, two times, epoch, link state, slots.
    let lines = nodes.as_str()?.lines().map(|line| line.split(' ').collect::<Vec<_>>());
    let lines = Vec::from_iter(lines.filter(|line| line.len() > 7));
    let is_healthy = |line: &&Vec<&str>| {
        !line[2].split(',').any(|flag| flag.starts_with("fail")) && line[7] == "connected"
    };
    let replicas = || lines.iter().filter(|line| line[3] == id);
    let testimony =
        Testimony { known: replicas().count(), promotable: replicas().filter(is_healthy).count() };
    lines.iter().filter(is_healthy).any(|line| line[0] == id).then_some(testimony)
}

impl Endpoint {
    /// How many of a primary's replicas could take over, or `None` if that is in doubt.
    ///
    /// A member that is cut off with the primary sees no replica either. So it takes half of the primaries,
    /// this one included, which leaves too few votes to promote one.
    pub(super) async fn replicas_by_cluster(&self, node: &Node) -> Result<Option<usize>> {
        let primary = &node.address();
        if self.cluster.load().as_ref().is_some_and(|map| map.members.iter().all(|member| member == primary))
        {
            return Ok(Some(0));
        }
        let (asked, replies) = self.ask_a_member(Some(primary), &QUESTIONS).await?;
        let shards = replies[0].parse(|slots| shards_of(slots, &asked))?;
        if shards.iter().all(|shard| shard.members[0] != *primary) {
            // It has been replaced.
            return self.adopt_slots(&replies[0], &asked).map(|()| None);
        }
        let Some(first) = testimony(&shards, &replies[1], primary) else { return Ok(None) };
        let mut voters = Vec::new();
        for Shard { members, .. } in &shards {
            if members[0] != *primary && !voters.contains(&members[0]) {
                voters.push(members[0].clone());
            }
        }
        let needed = voters.len() / 2;
        if first.promotable == first.known || needed == 0 {
            return Ok(Some(first.promotable));
        }
        let ask = |voter: Address| async move {
            let replies = self.ask_member(&voter, &QUESTIONS).await?;
            Ok(testimony(&replies[0].parse(|slots| shards_of(slots, &voter))?, &replies[1], primary))
        };
        let heard = first_answers(self.timeout, &voters, needed, ask).await?;
        let most =
            heard.iter().try_fold(first.promotable, |most, one| Some(one.as_ref()?.promotable.max(most)));
        Ok(most.filter(|_| heard.len() >= needed))
    }
}
