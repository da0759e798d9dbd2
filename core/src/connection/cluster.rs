//! Which node of a Cluster owns each slot.

use std::sync::Arc;
use std::time::Duration;

use super::dial::{more_telling, within};
use super::url::Address;
use super::{Command, Endpoint, Node, Reply, Slot};
use crate::{Error, Result};

const NOBODY: u16 = u16::MAX;

#[derive(Clone)]
pub struct SlotMap {
    /// For each slot, an index into `nodes`.
    owners: Vec<u16>,
    nodes: Vec<Arc<Node>>,
    /// Primaries and replicas: whoever can be asked for a new map.
    pub(super) members: Vec<Address>,
}

impl SlotMap {
    pub fn owner(&self, slot: Slot) -> Option<&Arc<Node>> {
        self.nodes.get(usize::from(self.owners[slot.index()]))
    }

    pub fn shards(&self) -> Vec<Slot> {
        let first_slot = |node| self.owners.iter().position(|&owner| usize::from(owner) == node);
        (0..self.nodes.len()).filter_map(first_slot).filter_map(|slot| Slot::at(slot as u64)).collect()
    }

    fn find(&self, address: &Address) -> Option<usize> {
        self.nodes.iter().position(|node| node.address() == *address)
    }

    fn find_or_add(&mut self, address: &Address, make: impl FnOnce() -> Arc<Node>) -> usize {
        self.find(address).unwrap_or_else(|| {
            self.nodes.push(make());
            self.nodes.len() - 1
        })
    }
}

/// A node that does not know its own host leaves it empty, which means the host that was asked.
fn address_at(host: &str, port: u16, asked: &Address) -> Address {
    match asked {
        Address::Tcp { host: same, .. } if matches!(host, "" | "?") => {
            Address::Tcp { host: same.clone(), port }
        }
        _ => Address::Tcp { host: host.trim_matches(['[', ']']).into(), port },
    }
}

pub(super) struct Shard {
    first: Slot,
    last: Slot,
    /// The primary, and then its replicas.
    pub members: Vec<Address>,
    pub primary_id: String,
}

pub(super) fn shards_of(reply: &Reply, asked: &Address) -> Option<Vec<Shard>> {
    let member = |member: &Reply| {
        let [host, port, ..] = member.as_array()? else { return None };
        Some(address_at(host.as_str().unwrap_or_default(), port.as_int()?.try_into().ok()?, asked))
    };
    let shard = |range: &Reply| {
        let [first, last, members @ ..] = range.as_array()? else { return None };
        let primary_id = members.first()?.as_array()?.get(2)?.as_str()?.into();
        let members: Vec<_> = members.iter().map(member).collect::<Option<_>>()?;
        Some(Shard {
            first: Slot::at(first.as_count()?)?,
            last: Slot::at(last.as_count()?)?,
            members,
            primary_id,
        })
    };
    reply.as_array()?.iter().map(shard).collect()
}

/// Why a node refused a request, which therefore did not run.
pub enum Refusal {
    /// The map has been corrected, so sending it again is enough.
    Moved(Slot),
    /// Its key has gone ahead to this node, while the rest of the slot follows.
    Ask(Arc<Node>),
    Later,
}

impl Endpoint {
    /// Takes a member's reply to `CLUSTER SLOTS`.
    pub(super) fn adopt_slots(&self, slots: &Reply, asked: &Address) -> Result<()> {
        let shards = slots.parse(|slots| shards_of(slots, asked))?;
        self.cluster.rcu(|old| Some(Arc::new(self.remap(old.as_deref(), &shards, asked))));
        Ok(())
    }

    fn remap(&self, old: Option<&SlotMap>, shards: &[Shard], asked: &Address) -> SlotMap {
        let members = shards.iter().flat_map(|shard| &shard.members).chain([asked]);
        let mut map = SlotMap {
            owners: vec![NOBODY; Slot::COUNT],
            nodes: Vec::new(),
            members: members.cloned().collect(),
        };
        let is_primary = |address: &Address| shards.iter().any(|shard| shard.members[0] == *address);
        for Shard { first, last, members, .. } in shards {
            let owner = map.find_or_add(&members[0], || {
                let known = old.and_then(|old| old.find(&members[0]).map(|index| &old.nodes[index]));
                let deposed =
                    old.and_then(|old| old.owner(*first)).filter(|node| !is_primary(&node.address()));
                deposed.inspect(|node| node.move_to(members[0].clone()));
                let seed = Some(&self.seed).filter(|seed| seed.address() == members[0]);
                known.or(deposed).or(seed).cloned().unwrap_or_else(|| Arc::new(Node::new(members[0].clone())))
            });
            map.owners[first.index()..=last.index().max(first.index())].fill(owner as u16);
        }
        map
    }

    pub(super) async fn ask_member(&self, address: &Address, questions: &[&str]) -> Result<Vec<Reply>> {
        let mut line = self.dialer.dial(address, self.dialer.credentials.load_full()).await?;
        let mut replies = Vec::new();
        for question in questions {
            replies.push(line.ask(Command::new("CLUSTER").arg(question)).await?);
        }
        Ok(replies)
    }

    /// Asks members in random order, but for `except`, until one answers. Returns which did, and its replies.
    pub(super) async fn ask_a_member(
        &self,
        except: Option<&Address>,
        questions: &[&str],
    ) -> Result<(Address, Vec<Reply>)> {
        let mut members = self.cluster.load().as_ref().map(|map| map.members.clone()).unwrap_or_default();
        fastrand::shuffle(&mut members);
        members.extend(self.server.addresses.iter().cloned());
        members.retain(|address| Some(address) != except);
        let mut failure = None::<Error>;
        for address in members {
            match within(self.timeout, &address, self.ask_member(&address, questions)).await {
                Ok(replies) => return Ok((address, replies)),
                Err(error) => failure = Some(more_telling(failure, error)),
            }
        }
        Err(failure.unwrap_or_else(Error::closed))
    }

    /// Starts from the first of the URL's hosts that answers.
    pub(super) async fn choose_seed(&self) -> Result<()> {
        let answered = self.ask_a_member(None, &["SLOTS"]).await;
        self.seed.move_to(answered.map_err(|error| error.context("find a Cluster among the URL's hosts"))?.0);
        Ok(())
    }

    pub(super) async fn map_cluster(&self) -> Result<()> {
        let (asked, replies) = self.ask_a_member(None, &["SLOTS"]).await?;
        self.adopt_slots(&replies[0], &asked)
    }

    /// Learns from a reply of `node`'s, if that is a refusal.
    pub fn refusal(self: &Arc<Self>, node: &Node, reply: &Reply) -> Option<Refusal> {
        let error = reply.as_error()?;
        let mut words = error.message().split(' ');
        let code = error.server_code()?;
        if code == "READONLY" {
            // The name may lead to a new primary by now.
            node.reconnect();
            return self.is_managed().then_some(Refusal::Later);
        } else if !self.is_cluster() || !matches!(code, "MOVED" | "ASK" | "TRYAGAIN" | "CLUSTERDOWN") {
            return None;
        } else if !matches!(code, "MOVED" | "ASK") {
            self.look_soon(Duration::from_millis(200));
            return Some(Refusal::Later);
        }
        let (slot, (host, port)) = (Slot::at(words.nth(1)?.parse().ok()?)?, words.next()?.rsplit_once(':')?);
        let (address, mut target) =
            (address_at(host, port.parse().ok()?, &node.address()), self.seed.clone());
        self.cluster.rcu(|map| {
            let mut map = SlotMap::clone(map.as_deref()?);
            let index = map.find_or_add(&address, || Arc::new(Node::new(address.clone())));
            target = map.nodes[index].clone();
            if code == "MOVED" {
                map.owners[slot.index()] = index as u16;
            }
            Some(Arc::new(map))
        });
        if code == "ASK" {
            return Some(Refusal::Ask(target));
        }
        // One slot seldom moves alone.
        self.look_soon(Duration::from_secs(1));
        Some(Refusal::Moved(slot))
    }
}
