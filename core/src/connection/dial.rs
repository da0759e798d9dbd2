//! Opening one socket: TLS, and logging in.

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwap;
use futures_util::stream::{FuturesUnordered, StreamExt};
use tokio_rustls::TlsConnector;

use super::socket::Socket;
use super::url::{Address, Credentials};
use super::{Command, Reply};
use crate::{Error, ErrorKind, Result};

/// Gives one Sentinel or Cluster member a share of the client's timeout, which leaves time to ask others.
pub async fn within<T>(
    timeout: Duration,
    address: &Address,
    asking: impl Future<Output = Result<T>>,
) -> Result<T> {
    let asked = tokio::time::timeout((timeout / 8).max(Duration::from_millis(300)), asking).await;
    asked.unwrap_or_else(|_| Err(unavailable(address, "it does not answer")))
}

/// Asks all at once, so that one that is frozen costs nothing. Returns as soon as `enough` have answered, or
/// else with those that did. It fails only if none did.
pub async fn first_answers<T, F: Future<Output = Result<T>>>(
    timeout: Duration,
    addresses: &[Address],
    enough: usize,
    ask: impl Fn(Address) -> F,
) -> Result<Vec<T>> {
    let mut asked = FuturesUnordered::new();
    for address in addresses {
        asked.push(within(timeout, address, ask(address.clone())));
    }
    let (mut answers, mut failure) = (Vec::new(), None);
    while answers.len() < enough
        && let Some(answer) = asked.next().await
    {
        match answer {
            Ok(answer) => answers.push(answer),
            Err(error) => failure = Some(more_telling(failure, error)),
        }
    }
    let nobody = || Error::new(ErrorKind::Unavailable, "there is nobody to ask");
    if answers.is_empty() { Err(failure.unwrap_or_else(nobody)) } else { Ok(answers) }
}

/// Of several members' failures, one such as a wrong password says more than an outage.
pub fn more_telling(earlier: Option<Error>, latest: Error) -> Error {
    earlier.filter(|earlier| !earlier.is_outage()).unwrap_or(latest)
}

/// Shared by a client's processes, so that a forked child has the latest credentials too.
pub struct Dialer {
    pub tls: Option<TlsConnector>,
    pub credentials: ArcSwap<Credentials>,
}

pub fn unavailable(address: &Address, cause: impl Display) -> Error {
    Error::new(ErrorKind::Unavailable, format!("cannot reach {address}: {cause}"))
}

/// A socket that is being set up, or used for one question.
pub struct Line {
    pub socket: Socket,
    pub address: Address,
    /// What it logged in with.
    pub credentials: Arc<Credentials>,
}

impl Credentials {
    pub(super) fn command(&self) -> Option<Command> {
        let auth = || self.user.iter().fold(Command::new("AUTH"), Command::arg);
        (self.user.is_some() || self.password.is_some())
            .then(|| auth().arg(self.password.as_deref().unwrap_or_default()))
    }
}

impl Dialer {
    pub async fn dial(&self, address: &Address, credentials: Arc<Credentials>) -> Result<Line> {
        let socket =
            Socket::open(address, self.tls.as_ref()).await.map_err(|cause| failure(address, &cause))?;
        let mut line = Line { socket, address: address.clone(), credentials };
        if let Some(auth) = line.credentials.command() {
            line.ask(auth).await.map_err(|error| match error.kind() {
                ErrorKind::ServerError | ErrorKind::AuthError if error.server_code().is_some() => error
                    .with_kind(ErrorKind::AuthError)
                    .context(format!("{address} refused the user or password")),
                _ => error,
            })?;
        }
        Ok(line)
    }
}

/// A certificate that either side refuses will not get better by waiting.
fn failure(address: &Address, cause: &std::io::Error) -> Error {
    use tokio_rustls::rustls::Error as Tls;
    match cause.get_ref().and_then(|inner| inner.downcast_ref()) {
        Some(refused @ (Tls::InvalidCertificate(_) | Tls::AlertReceived(_))) => {
            Error::new(ErrorKind::AuthError, format!("TLS with {address} failed: {refused}"))
        }
        _ => unavailable(address, cause),
    }
}

impl Line {
    pub async fn ask(&mut self, command: Command) -> Result<Reply> {
        let Self { socket, address, .. } = self;
        // A server that refuses a certificate says why, and then hangs up, which can fail the write first.
        let written = socket.write(&(&command).into()).await;
        let reply = socket.read().await.and_then(|reply| written.map(|()| reply));
        reply.map_err(|cause| failure(address, &cause))?.into_result().map_err(|error| {
            match error.server_code() {
                _ if error.message().contains("max number of clients") => {
                    error.with_kind(ErrorKind::Unavailable)
                }
                Some("NOAUTH") => error.context(format!("{address} needs a password")),
                _ => error,
            }
        })
    }

    /// `None` if the server or the account lacks the command.
    pub async fn ask_if_able(&mut self, command: Command) -> Result<Option<Reply>> {
        match self.ask(command).await {
            Err(error) if matches!(error.server_code(), Some("NOPERM" | "ERR")) && !error.is_outage() => {
                Ok(None)
            }
            other => other.map(Some),
        }
    }
}
