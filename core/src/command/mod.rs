//! The caller's own commands, each run once, on a connection that it cannot spoil for others.

mod keys;
mod kind;
mod names;
mod scan;
mod scripts;
mod spread;
#[rustfmt::skip]
mod table;
#[rustfmt::skip]
mod typed;
mod value;

use futures_util::future::BoxFuture;
pub use keys::{OneSlot, access, keys_for_routing};
pub use kind::{Kind, Word};
pub use scan::{Scan, ScanOptions};
pub use scripts::KnownScripts;
pub use typed::Commands;
pub use value::{Arg, FromReply, Value};

use crate::connection::{Patience, Slot};
use crate::session::Session;
use crate::{Client, Command, Error, Reply, Result};

pub async fn call(session: &Session, command: Command) -> Result<Reply> {
    let name = Word::of(&command);
    run(session, &name, &command).await.map_err(|error| error.during("call", name.shown()))
}

async fn run(session: &Session, name: &Word, command: &Command) -> Result<Reply> {
    let (kind, patience) = (Kind::of(name, command)?, Patience::once(session.endpoint.timeout));
    session.calls.discover().await?;
    // The rare cases are boxed, or they would set the size of every call's future.
    if session.endpoint.is_cluster()
        && let Some(joined) = Box::pin(spread::run(session, name, command)).await?
    {
        return Ok(joined);
    }
    let (calls, slot) = (&session.calls, slot(session, command));
    let reply = match kind {
        Kind::Blocks(limit) => {
            let blocking =
                session.closed.run_until_cancelled(calls.send_one(slot, command, patience.blocking(limit)));
            Box::pin(blocking).await.ok_or_else(Error::closed)??
        }
        _ => calls.send_one(slot, command, patience).await?,
    };
    if kind == Kind::LoadsScript {
        session.scripts.remember(&reply, command);
    } else if kind == Kind::RunsLoadedScript
        && reply.has_code("NOSCRIPT")
        && let Some(whole) = session.scripts.with_source(command)
    {
        return Box::pin(calls.send_one(slot, &whole, patience)).await?.into_result();
    }
    reply.into_result()
}

fn slot(session: &Session, command: &Command) -> Slot {
    let key =
        session.endpoint.is_cluster().then(|| keys_for_routing(command.args()).first().copied()).flatten();
    key.map_or(Slot::ANY, Slot::of)
}

impl<'a> Commands for &'a Client {
    type Output<T: FromReply> = BoxFuture<'a, Result<T>>;

    fn command<T: FromReply>(self, command: Command) -> Self::Output<T> {
        Box::pin(async move { T::from_reply(self.call(command).await?) })
    }
}
