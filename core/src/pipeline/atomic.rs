//! Commands between MULTI and EXEC, in one request.

use super::commands::Encoded;
use crate::command::{OneSlot, access};
use crate::connection::{Broken, Patience, Request};
use crate::session::Session;
use crate::{Error, ErrorKind, Reply, Result};

pub fn request(commands: &Encoded) -> Request {
    Request::atomic(&[commands.request(0..commands.len())])
}

/// The commands' replies, or `None` if a watched key had changed. `Unavailable` means that nothing ran.
pub fn outcome(sent: Result<Vec<Reply>, Broken>, request_bytes: usize) -> Result<Option<Vec<Reply>>> {
    let mut replies = sent.map_err(
        |Broken { error, written, .. }| if written < request_bytes { error.without_effect() } else { error },
    )?;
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
    let (router, request, mut keys) = (&session.calls, request(commands), OneSlot::default());
    for index in (0..commands.len()).filter(|_| session.endpoint.is_cluster()) {
        let touched = access(router, &commands.args(index).collect()).await?.keys;
        touched.iter().try_for_each(|key| keys.add(router, key))?;
    }
    let bytes = request.len();
    let sent = router.send(keys.slot(), request, Patience::once(session.endpoint.timeout)).await;
    Ok(outcome(sent, bytes)?.unwrap_or_default())
}
