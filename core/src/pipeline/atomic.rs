//! Commands between MULTI and EXEC, in one request.

use super::commands::Encoded;
use crate::connection::{Broken, Patience, Pending, Request};
use crate::session::Session;
use crate::{Command, Error, ErrorKind, Reply, Result};

pub fn request(commands: &Encoded) -> Request {
    let [multi, exec] = ["MULTI", "EXEC"].map(|name| Request::from(&Command::new(name)));
    Request::joined(&[multi, commands.request(0..commands.len()), exec])
}

/// The commands' replies, or `None` if a watched key had changed. `Unavailable` means that nothing ran.
pub async fn outcome(pending: Pending, request_bytes: usize) -> Result<Option<Vec<Reply>>> {
    let mut replies = pending.outcome().await.map_err(|Broken { error, written, .. }| {
        if written < request_bytes { error.without_effect() } else { error }
    })?;
    match replies.pop() {
        Some(Reply::Array(results)) => Ok(Some(results)),
        Some(Reply::Nil) => Ok(None),
        last => {
            // What was refused says more than EXECABORT does.
            let first = replies
                .iter()
                .chain(&last)
                .enumerate()
                .find_map(|(index, reply)| Some((index, reply.as_error()?)));
            Err(match first {
                Some((0, error)) => {
                    error.clone().context("MULTI was refused, so the commands may have run one by one")
                }
                Some((index, error)) => {
                    error.clone().context(format_args!("command {index} was refused, so none ran"))
                }
                None => Error::new(ErrorKind::ServerError, "the reply to EXEC has an unexpected shape"),
            })
        }
    }
}

pub(super) async fn run(session: &Session, commands: &Encoded) -> Result<Vec<Reply>> {
    let request = request(commands);
    let bytes = request.len();
    let pending = session.calls.send(commands.slot, request, Patience::once(session.endpoint.timeout))?;
    Ok(outcome(pending, bytes).await?.unwrap_or_default())
}
