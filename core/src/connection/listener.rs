//! A connection that listens to channels.

use std::collections::VecDeque;
use std::sync::Arc;

use bytes::Bytes;
use tokio::time::timeout;

use super::socket::Socket;
use super::{Command, Endpoint, Node, Reply, Slot};
use crate::{Result, Value};

pub struct Topics {
    pub channels: Vec<Bytes>,
    pub patterns: Vec<Bytes>,
}

/// A message that was published to a channel.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Published {
    /// Where it was published.
    pub channel: Value,
    /// What was published.
    pub data: Value,
    /// The pattern that the channel matched, if it was not subscribed to by name.
    pub pattern: Option<Value>,
}

fn published(reply: &Reply) -> Option<Published> {
    let value = |reply: &Reply| reply.as_bytes().cloned().map(Value);
    let (pattern, channel, data) = match reply.as_array()? {
        [kind, channel, data] if kind.as_str() == Some("message") => (None, channel, data),
        [_, pattern, channel, data] => (value(pattern), channel, data),
        _ => return None,
    };
    Some(Published { channel: value(channel)?, data: value(data)?, pattern })
}

pub struct Listener {
    timeout: std::time::Duration,
    node: Arc<Node>,
    epoch: u64,
    socket: Socket,
    /// What came between the confirmations.
    early: VecDeque<Published>,
}

impl Listener {
    /// Returns once the server has confirmed every topic.
    pub async fn open(endpoint: Arc<Endpoint>, near: Option<Slot>, topics: &Topics) -> Result<Self> {
        // On a Cluster every node hears what is published.
        let node = endpoint.node(near.or_else(|| fastrand::choice(endpoint.shards())).unwrap_or(Slot::ANY));
        let connected = timeout(endpoint.timeout, endpoint.connect(&node)).await;
        let (line, epoch) = connected.map_err(|_| node.unavailable("it does not answer"))??;
        let mut listener =
            Self { timeout: endpoint.timeout, node, epoch, socket: line.socket, early: VecDeque::new() };
        for (command, names) in [("SUBSCRIBE", &topics.channels), ("PSUBSCRIBE", &topics.patterns)] {
            let mut unconfirmed = names.len();
            if unconfirmed > 0 {
                listener.write(names.iter().fold(Command::new(command), Command::arg)).await?;
            }
            while unconfirmed > 0 {
                let reply =
                    listener.read().await?.ok_or_else(|| listener.node.unavailable("it does not answer"))?;
                match published(&reply.into_result()?) {
                    Some(message) => listener.early.push_back(message),
                    None => unconfirmed -= 1,
                }
            }
        }
        Ok(listener)
    }

    async fn write(&mut self, command: Command) -> Result<()> {
        let written = timeout(self.timeout, self.socket.write(&(&command).into())).await;
        written.unwrap_or_else(|late| Err(late.into())).map_err(|cause| self.node.unavailable(cause))
    }

    /// `None` if nothing came within the timeout.
    async fn read(&mut self) -> Result<Option<Reply>> {
        let read = timeout(self.timeout, self.socket.read()).await;
        read.ok().transpose().map_err(|cause| self.node.unavailable(cause))
    }

    pub async fn next(&mut self) -> Result<Published> {
        let mut probed = false;
        while self.early.is_empty() {
            match self.read().await? {
                Some(reply) => {
                    self.early.extend(published(&reply));
                    probed = false;
                }
                None if self.node.epoch() != self.epoch => {
                    return Err(self.node.unavailable("it has been replaced"));
                }
                // A dead connection is just as quiet as an idle one.
                None if !std::mem::replace(&mut probed, true) => self.write(Command::new("PING")).await?,
                None => return Err(self.node.unavailable("it does not answer")),
            }
        }
        Ok(self.early.pop_front().expect("it is not empty"))
    }
}
