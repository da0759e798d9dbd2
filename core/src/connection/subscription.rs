//! A connection that listens to one channel.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use tokio::time::timeout;

use super::socket::Socket;
use super::{Command, Endpoint, Reply};
use crate::Result;

/// A quiet connection is probed this often, since a dead one is just as quiet.
const PROBE: Duration = Duration::from_secs(5);

pub struct Subscription {
    endpoint: Arc<Endpoint>,
    socket: Socket,
}

impl Subscription {
    /// Returns once the server has confirmed it.
    pub async fn open(endpoint: Arc<Endpoint>, channel: &str) -> Result<Self> {
        let socket =
            timeout(endpoint.timeout, endpoint.connect()).await.map_err(|e| endpoint.unavailable(e))??;
        let mut subscription = Self { endpoint, socket };
        subscription.ask(Command::new("SUBSCRIBE").arg(channel)).await?.into_result()?;
        Ok(subscription)
    }

    /// Sends a command and returns whatever comes next.
    async fn ask(&mut self, command: Command) -> Result<Reply> {
        let Self { endpoint, socket } = self;
        let asked = timeout(endpoint.timeout, async {
            socket.write(&(&command).into()).await?;
            socket.read().await
        });
        asked.await.unwrap_or_else(|late| Err(late.into())).map_err(|cause| endpoint.unavailable(cause))
    }

    pub async fn next(&mut self) -> Result<Bytes> {
        loop {
            let reply = match timeout(PROBE, self.socket.read()).await {
                Ok(read) => read.map_err(|cause| self.endpoint.unavailable(cause))?,
                Err(_) => self.ask(Command::new("PING")).await?,
            };
            if let Some([kind, _channel, Reply::Bulk(payload)]) = reply.as_array()
                && kind.as_str() == Some("message")
            {
                return Ok(payload.clone());
            }
        }
    }
}
