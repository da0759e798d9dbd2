//! The caller's own commands, each run once, on a connection that it cannot spoil for others.

mod keys;
mod kind;
mod scan;
mod scripts;
#[rustfmt::skip]
mod table;
#[rustfmt::skip]
mod typed;
mod value;

use futures_util::future::BoxFuture;
pub use keys::access;
pub use kind::{Kind, Word};
pub use scan::{Scan, ScanOptions};
pub use scripts::KnownScripts;
pub use typed::Commands;
pub use value::{Arg, FromReply, Value};

use crate::connection::{Patience, Request, Slot};
use crate::session::Session;
use crate::{Client, Command, Error, Reply, Result};

pub async fn call(session: &Session, command: Command) -> Result<Reply> {
    let name = Word::of(&command);
    run(session, &name, &command).await.map_err(|error| error.during("call", name.shown()))
}

async fn run(session: &Session, name: &Word, command: &Command) -> Result<Reply> {
    let (slot, patience) = (Slot::of_command(command), Patience::once(session.endpoint.timeout));
    let send =
        async |command: &Command| session.calls.send(slot, Request::from(command), patience)?.last().await;
    let reply = match Kind::of(name, command)? {
        Kind::Prompt => send(command).await?,
        Kind::LoadsScript => send(command).await.inspect(|sha| session.scripts.remember(sha, command))?,
        Kind::RunsLoadedScript => match (send(command).await?, session.scripts.with_source(command)) {
            (refused, Some(whole)) if refused.has_code("NOSCRIPT") => Box::pin(send(&whole)).await?,
            (reply, _) => reply,
        },
        // Boxed, as the rare cases would otherwise set the size of every call's future.
        Kind::Blocks(limit) => Box::pin(block(session, slot, command, patience.blocking(limit))).await?,
    };
    reply.into_result()
}

async fn block(session: &Session, slot: Slot, command: &Command, patience: Patience) -> Result<Reply> {
    let borrowed = session.calls.borrow(slot).await?;
    let reply = borrowed.send(command.into(), patience).last();
    let reply = session.closed.run_until_cancelled(reply).await.ok_or_else(Error::closed)??;
    borrowed.give_back();
    Ok(reply)
}

impl<'a> Commands for &'a Client {
    type Output<T: FromReply> = BoxFuture<'a, Result<T>>;

    fn command<T: FromReply>(self, command: Command) -> Self::Output<T> {
        Box::pin(async move { T::from_reply(self.call(command).await?) })
    }
}
