//! A blocking read of the queue's marker, which a send sets to wake one idle consumer. No message moves
//! in it, so it can be lost or dropped at any moment.

use std::pin::Pin;
use std::time::Duration;

use super::Spec;
use crate::connection::{Link, Patience};
use crate::session::Session;
use crate::{Command, Reply};

const BLOCK: Duration = Duration::from_secs(5);
const FAILURE_PAUSE: Duration = Duration::from_millis(250);

#[derive(Default)]
pub struct Marker {
    link: Option<Link>,
    read: Option<Pin<Box<dyn Future<Output = ()> + Send + Sync>>>,
}

impl Marker {
    /// Starts a read, unless one is under way.
    pub fn watch(&mut self, session: &Session, spec: &Spec) {
        if self.read.is_none() {
            let link = session.deliveries.dedicate(spec.keys.name.slot, &mut self.link);
            let command = Command::new("BZPOPMIN").arg(&spec.keys.marker).int(BLOCK.as_secs());
            let pending =
                link.send((&command).into(), Patience::once(session.endpoint.timeout).blocking(BLOCK));
            self.read = Some(Box::pin(async move {
                if pending.last().await.and_then(Reply::into_result).is_err() {
                    tokio::time::sleep(FAILURE_PAUSE).await;
                }
            }));
        }
    }

    /// Resolves when the read has ended, for whatever reason. Safe to cancel.
    pub async fn ended(&mut self) {
        match &mut self.read {
            Some(read) => read.await,
            None => std::future::pending().await,
        }
        self.read = None;
    }
}
