//! Read-then-write code that is right under contention.
//!
//! Each run of the caller's function is an `attempt` on a borrowed connection that watches what it reads.
//! Plain writes commit between MULTI and EXEC. With a guard, a message or a send they go through one
//! script, in `scripted`, since a script is the only thing there that can check first and then stop.

mod attempt;
mod scripted;

use std::sync::Arc;
use std::time::Duration;

pub use attempt::{Attempts, Next};
use futures_util::future::BoxFuture;
pub use scripted::Condition;

use crate::command::{Commands, FromReply};
use crate::session::Session;
use crate::{Client, Command, Error, Guard, Message, Outgoing, Queue, Reply, Result};

/// How much effort a transaction spends on conflicts before it fails with
/// [`Conflict`](crate::ErrorKind::Conflict).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TransactionOptions {
    /// How often the function may run. Default: 1000.
    pub max_attempts: u32,
    /// No attempt starts after this long. Default: 30 s.
    pub timeout: Duration,
}

impl Default for TransactionOptions {
    fn default() -> Self {
        Self { max_attempts: 1000, timeout: Duration::from_secs(30) }
    }
}

#[expect(missing_docs, reason = "each sets the field of its name")]
impl TransactionOptions {
    pub fn max_attempts(self, max_attempts: u32) -> Self {
        Self { max_attempts, ..self }
    }

    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }
}

/// A transaction's reads. Every key that they touch is watched.
#[derive(Clone)]
pub struct Reads(Arc<Attempts>);

/// A transaction's writes. They are sent when its function returns, so they have no replies, and its
/// reads do not see them. Using this after the transaction has ended panics, as the write would be lost.
#[derive(Clone)]
pub struct Writes(Arc<Attempts>);

impl Reads {
    /// Runs any command that only reads keys.
    pub async fn call(&self, command: Command) -> Result<Reply> {
        self.0.read(command).await
    }
}

const ESCAPED: &str = "a transaction's writes were used after it";

impl Writes {
    /// Adds any command.
    pub fn call(&self, command: Command) -> &Self {
        self.0.write(command).expect(ESCAPED);
        self
    }

    /// Adds a message that is sent if, and only if, the transaction commits.
    pub fn send(&self, queue: &Queue, message: impl Into<Outgoing>) -> &Self {
        self.0.send(queue, message.into()).expect(ESCAPED);
        self
    }
}

impl<'a> Commands for &'a Reads {
    type Output<T: FromReply> = BoxFuture<'a, Result<T>>;

    fn command<T: FromReply>(self, command: Command) -> Self::Output<T> {
        Box::pin(async move { T::from_reply(self.call(command).await?) })
    }
}

impl Commands for &Writes {
    type Output<T: FromReply> = Self;

    fn command<T: FromReply>(self, command: Command) -> Self {
        self.call(command)
    }
}

async fn run<T, E: From<Error>, F>(
    attempts: Result<Attempts>,
    mut body: impl FnMut(Reads, Writes) -> F,
) -> Result<T, E>
where
    F: Future<Output = Result<T, E>>,
{
    let attempts = Arc::new(attempts?);
    loop {
        let result = body(Reads(attempts.clone()), Writes(attempts.clone())).await;
        if attempts.conclude(result.is_ok()).await? == Next::Done {
            return result;
        }
    }
}

macro_rules! transactions {
    ($($(#[$doc:meta])* $owner:ty;)*) => {$(
        impl $owner {
            $(#[$doc])*
            pub async fn transaction<T, E: From<Error>, F>(&self, body: impl FnMut(Reads, Writes) -> F) -> Result<T, E>
            where
                F: Future<Output = Result<T, E>>,
            {
                self.transaction_with(TransactionOptions::default(), body).await
            }

            /// Like [`Self::transaction`], with another bound on its effort.
            pub async fn transaction_with<T, E: From<Error>, F>(
                &self,
                options: TransactionOptions,
                body: impl FnMut(Reads, Writes) -> F,
            ) -> Result<T, E>
            where
                F: Future<Output = Result<T, E>>,
            {
                run(Attempts::new(self.commit_condition(), options), body).await
            }
        }
    )*};
}

transactions! {
    /// Runs `body`, and commits its writes if nothing that it read has changed. Otherwise it runs `body`
    /// again, so `body` should have no other effects. Even an error counts only if its reads still hold.
    Client;
    /// Like [`Client::transaction`], but it commits only while the lock is held, and otherwise fails with
    /// [`LockLost`](crate::ErrorKind::LockLost).
    Guard;
    /// Like [`Client::transaction`], but the message is acked in the same commit, so the writes apply
    /// once however often it is delivered.
    Message;
}

impl Client {
    pub(crate) fn commit_condition(&self) -> Result<(Arc<Session>, Condition)> {
        Ok((self.session()?, Condition::None))
    }
}
