//! Separate calls that came together, and that nobody can cancel, sent as one request. Each keeps its own outcome.

use super::{CommandList, chunks};
use crate::command::{Kind, Word};
use crate::{Client, Command, Reply, Result};

/// Under a pipeline's first chunk, so it stays on the shared connection, in order with other calls.
const MAX_BYTES: usize = 64 * 1024;

pub struct Burst {
    client: Client,
    commands: CommandList,
}

impl Burst {
    /// `None` where a call may have to follow a redirection or a failover, which each does by itself.
    pub fn new(client: &Client) -> Option<Self> {
        let is_plain = client.session().is_ok_and(|session| session.endpoint.is_one_server());
        is_plain.then(|| Self { client: client.clone(), commands: CommandList::default() })
    }

    /// Returns false for a command that must go by itself.
    pub fn add(&mut self, client: &Client, command: &Command) -> bool {
        let fits = self.client.is(client)
            && self.commands.bytes() + command.bytes() <= MAX_BYTES
            && Kind::of(&Word::of(command), command).is_ok_and(|kind| kind == Kind::Prompt);
        if fits {
            self.commands.push_prompt(command);
        }
        fits
    }

    pub async fn run(self) -> Result<Vec<Result<Reply>>> {
        let commands = self.commands.finish()?;
        let sent = async {
            let session = self.client.session()?;
            session.calls.discover().await?;
            chunks::run(&session, &commands).await
        };
        let replies = sent.await.unwrap_or_else(|error| vec![Reply::Error(error.into()); commands.len()]);
        let name = |index| Word::from_name(commands.args(index).next().unwrap_or_default());
        let outcome = |(index, reply): (_, Reply)| {
            reply.into_result().map_err(|error| error.during("call", name(index).shown()))
        };
        Ok(replies.into_iter().enumerate().map(outcome).collect())
    }
}
