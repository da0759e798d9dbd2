//! Many commands at the cost of few round trips: in `chunks`, or `atomic`.

pub(crate) mod atomic;
pub(crate) mod by_node;
pub(crate) mod chunks;
mod commands;

pub(crate) use commands::CommandList;

use crate::command::{Commands, FromReply};
use crate::{Client, Command, Error, ErrorKind, Reply, Result};

/// How much [`Client::bulk_load`] gathers before it sends.
const LOAD_COMMANDS: usize = 10_000;
const LOAD_BYTES: usize = 4 << 20;

/// Commands that are gathered, and then sent together by [`Pipeline::execute`].
pub struct Pipeline {
    client: Client,
    atomic: bool,
    commands: CommandList,
}

impl Client {
    /// A pipeline of any size. Other clients' commands may run between its own.
    pub fn pipeline(&self) -> Pipeline {
        Pipeline { client: self.clone(), atomic: false, commands: CommandList::default() }
    }

    /// A pipeline that runs as one step, with MULTI and EXEC.
    pub fn atomic_pipeline(&self) -> Pipeline {
        Pipeline { atomic: true, ..self.pipeline() }
    }

    /// Has `add` put each item's commands on a pipeline, which is sent whenever it is full, so memory stays
    /// flat. `progress` gets the number of items loaded so far, and the result is the total.
    ///
    /// It stops at the first batch with an error, whose [`Error::sent`] counts the items before that batch.
    pub async fn bulk_load<T>(
        &self,
        items: impl IntoIterator<Item = T>,
        mut add: impl FnMut(&mut Pipeline, T),
        mut progress: impl FnMut(usize),
    ) -> Result<usize> {
        let (mut items, mut pipeline, mut loaded) = (items.into_iter().peekable(), self.pipeline(), 0);
        while items.peek().is_some() {
            let mut added = 0;
            while let Some(item) = items.next_if(|_| !pipeline.is_full()) {
                add(&mut pipeline, item);
                added += 1;
            }
            pipeline.load(loaded).await?;
            loaded += added;
            progress(loaded);
        }
        Ok(loaded)
    }
}

impl Pipeline {
    /// Adds any command.
    pub fn call(&mut self, command: &Command) -> &mut Self {
        self.commands.push(command, |evalsha| self.client.session().ok()?.scripts.with_source(evalsha));
        self
    }

    /// How many commands it has.
    pub fn len(&self) -> usize {
        self.commands.len()
    }

    /// Whether it has none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether it has enough for one batch of a bulk load.
    pub fn is_full(&self) -> bool {
        self.len() >= LOAD_COMMANDS || self.commands.bytes() >= LOAD_BYTES
    }

    /// Discards its commands.
    pub fn reset(&mut self) {
        self.commands = CommandList::default();
    }

    /// Sends the commands, which leaves the pipeline empty, and returns their replies in order.
    ///
    /// If any failed, so does this, and [`Error::replies`] has every reply. After a lost connection, one
    /// that may have run is [`ErrorKind::OutcomeUnknown`], and one never sent is [`ErrorKind::Unavailable`].
    pub fn execute(&mut self) -> impl Future<Output = Result<Vec<Reply>>> + Send + use<> {
        self.run(true)
    }

    /// Like [`Pipeline::execute`], but a command that ran and failed only leaves its error in the list.
    pub fn execute_leniently(&mut self) -> impl Future<Output = Result<Vec<Reply>>> + Send + use<> {
        self.run(false)
    }

    /// Sends one batch of a bulk load, of which `loaded` items have gone before.
    pub(crate) fn load(&mut self, loaded: usize) -> impl Future<Output = Result<()>> + Send + use<> {
        let batch = self.execute();
        async move { batch.await.map(drop).map_err(|error| error.after(loaded, "items were loaded")) }
    }

    pub(crate) fn run(&mut self, strict: bool) -> impl Future<Output = Result<Vec<Reply>>> + Send + use<> {
        let (client, atomic, commands) =
            (self.client.clone(), self.atomic, std::mem::take(&mut self.commands));
        let run = async move {
            let (session, commands) = (client.session()?, commands.finish()?);
            if !commands.is_empty() {
                session.calls.discover().await.map_err(|error| commands.unsent(error))?;
            }
            let replies = match (commands.is_empty(), atomic) {
                (true, _) => Vec::new(),
                (false, true) => atomic::run(&session, &commands).await?,
                (false, false) if session.endpoint.is_cluster() => by_node::run(&session, &commands).await?,
                (false, false) => chunks::run(&session, &commands).await?,
            };
            commands.verdict(replies, strict)
        };
        async move { run.await.map_err(|error: Error| error.context("execute pipeline")) }
    }
}

impl Commands for &mut Pipeline {
    type Output<T: FromReply> = Self;

    fn command<T: FromReply>(self, command: Command) -> Self {
        self.call(&command)
    }
}

fn never_sent(cause: &Error) -> Reply {
    Reply::Error(cause.clone().with_kind(ErrorKind::Unavailable).context("never sent").into())
}
