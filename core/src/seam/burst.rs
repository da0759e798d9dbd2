//! Like calls that an event loop made in a row, run as one. Each keeps its own outcome.

use super::Output;
use super::op::{Op, Work};
use crate::command::{Kind, Word};
use crate::pipeline::{self, CommandList};
use crate::queue::Load;
use crate::{Client, Command, Outgoing, Queue, Reply, Result};

/// Under a pipeline's first chunk, so it stays on the shared connection, in order with other calls.
const MAX_COMMAND_BYTES: usize = 64 * 1024;

pub enum Burst {
    Commands(Client, CommandList),
    Sends(Queue, Vec<Outgoing>, Load),
}

fn is_prompt(command: &Command) -> bool {
    Kind::of(&Word::of(command), command).is_ok_and(|kind| kind == Kind::Prompt)
}

impl Burst {
    /// An empty one that takes `op`. There is none for a command that may have to follow a redirection or a
    /// failover, or for a queue that may accept only some of the sends.
    pub fn of(op: &Op) -> Option<Self> {
        let burst = match &op.work {
            Work::Command(client, _) if client.session().is_ok_and(|it| it.endpoint.is_one_server()) => {
                Self::Commands(client.clone(), CommandList::default())
            }
            Work::Send(queue, _) if queue.accepts_all_or_none() => {
                Self::Sends(queue.clone(), Vec::new(), Load::default())
            }
            _ => return None,
        };
        burst.takes(op).then_some(burst)
    }

    pub fn takes(&self, op: &Op) -> bool {
        match (self, &op.work) {
            (Self::Commands(own, commands), Work::Command(client, command)) => {
                own.is(client)
                    && commands.bytes() + command.bytes() <= MAX_COMMAND_BYTES
                    && is_prompt(command)
            }
            (Self::Sends(own, _, load), Work::Send(queue, message)) => {
                own.is(queue) && message.check().is_ok() && { *load }.add(Load::of(message))
            }
            _ => false,
        }
    }

    /// For an operation that it [takes](Self::takes).
    pub fn add(&mut self, op: Op) {
        match (self, op.work) {
            (Self::Commands(_, commands), Work::Command(_, command)) => commands.push_prompt(&command),
            (Self::Sends(_, messages, load), Work::Send(_, message)) => {
                load.add(Load::of(&message));
                messages.push(message);
            }
            _ => unreachable!("it takes only its own kind"),
        }
    }

    /// An error is that of every call.
    pub async fn run(self) -> Result<Vec<Result<Output>>> {
        match self {
            Self::Sends(queue, messages, _) => {
                Ok(queue.send_all(messages).await?.into_iter().map(|id| Ok(id.into())).collect())
            }
            Self::Commands(client, commands) => {
                let commands = commands.finish()?;
                let sent = async { pipeline::chunks::run(&*client.session()?, &commands).await };
                let replies =
                    sent.await.unwrap_or_else(|error| vec![Reply::Error(error.into()); commands.len()]);
                let name = |index| Word::from_name(commands.args(index).next().unwrap_or_default());
                let outcome = |(index, reply): (_, Reply)| {
                    reply
                        .into_result()
                        .map(Output::Reply)
                        .map_err(|error| error.during("call", name(index).shown()))
                };
                Ok(replies.into_iter().enumerate().map(outcome).collect())
            }
        }
    }
}
