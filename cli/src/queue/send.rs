//! `redkit queue send`.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Seek};
use std::path::{Path, PathBuf};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use redkit::{Body, Client, ErrorKind, Outgoing, Queue, QueueOptions, SendOptions};
use serde_json::json;

use super::lines::{self, Kind, Lines};
use crate::text::{self, count};
use crate::{Failure, Format, Result, output, signals};

#[derive(clap::Args)]
pub struct Send {
    name: String,
    /// The message. Without it, or with -, each line of the input is one
    #[arg(conflicts_with_all = ["file", "whole"], allow_negative_numbers = true)]
    message: Option<String>,
    /// Read this, not standard input
    #[arg(long, short, value_name = "PATH")]
    file: Option<PathBuf>,
    /// Send all the input as one message
    #[arg(long)]
    whole: bool,
    /// What workers receive [default: text, or json with --json]
    #[arg(long = "as")]
    kind: Option<Kind>,
    /// Deliver no sooner than this long from now
    #[arg(long, value_name = "DURATION", value_parser = text::duration)]
    delay: Option<Duration>,
    /// From 0 to 9; higher goes first
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(0..=9))]
    priority: Option<u8>,
    /// One group's messages run one at a time, in order
    #[arg(long)]
    group: Option<String>,
    /// Send nothing while a message with this key is waiting or running
    #[arg(long, value_name = "KEY")]
    dedupe_key: Option<String>,
    /// Text that travels with the message; can be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = header)]
    header: Vec<(String, String)>,
    /// As your producers set it [default: as many as the queue has now]
    #[arg(long, value_name = "N")]
    partitions: Option<usize>,
}

fn header(typed: &str) -> std::result::Result<(String, String), &'static str> {
    typed.split_once('=').map(|(name, value)| (name.into(), value.into())).ok_or("write it as NAME=VALUE")
}

type Input = Box<dyn Read + std::marker::Send>;

/// How far a send of many lines has come.
#[derive(Default)]
struct Sent {
    messages: u64,
    last_line: u64,
}

impl Send {
    pub async fn run(mut self, client: &Client, format: Format) -> Result {
        // Whoever writes --json beside a message may well mean the message.
        self.kind = self.kind.or((format == Format::Json).then_some(Kind::Json));
        self.file.take_if(|path| path == Path::new("-"));
        let partitions = match self.partitions {
            Some(partitions) => partitions,
            // An account that may only send cannot look. Its send is refused if 1 is wrong.
            None => client.queue(&self.name)?.activity().await.map_or(1, |queue| queue.partitions),
        };
        let queue = client.queue_with(&self.name, QueueOptions::default().partitions(partitions))?;
        let body = match self.message.as_deref().filter(|&message| message != "-") {
            Some(message) => {
                if Path::new(message).is_file() {
                    output::note(format_args!(
                        "{message:?} is sent as it is; --file sends that file's lines"
                    ));
                }
                lines::body(message, self.kind).map_err(|failure| failure.at("the message"))?
            }
            None if self.whole => {
                lines::whole(self.open()?.0, self.kind).map_err(|failure| failure.at("the input"))?
            }
            None => {
                client.connect().await?;
                return self.send_lines(&queue, format).await;
            }
        };
        let id = queue.send(self.outgoing(body)).await?.to_string();
        format.print(&id, json!({ "id": id }))
    }

    fn outgoing(&self, body: Body) -> Outgoing {
        let mut options = SendOptions::default().priority(self.priority.unwrap_or(0));
        (options.delay, options.group) = (self.delay, self.group.clone());
        (options.dedupe_key, options.headers) = (self.dedupe_key.clone(), self.header.clone());
        // Messages without options go in larger batches.
        let plain = self.delay.is_none() && self.priority.is_none() && self.header.is_empty();
        if plain && self.group.is_none() && self.dedupe_key.is_none() {
            return body.into();
        }
        Outgoing::new(body, options)
    }

    /// A file that can be read twice is checked first, so that a bad line sends nothing. That also counts
    /// its messages.
    fn open(&self) -> Result<(Input, Option<u64>)> {
        let Some(path) = &self.file else {
            if io::stdin().is_terminal() {
                output::note("reading from the terminal, until the end of input");
            }
            return Ok((Box::new(io::stdin()), None));
        };
        let check = || -> Result<(Input, _)> {
            let (mut file, mut total) = (File::open(path)?, None);
            if !self.whole && file.metadata()?.is_file() {
                let sizes = Lines::new(lines::saved(&file), self.kind).map(|batch| Ok(batch?.len() as u64));
                total = Some(sizes.sum::<Result<u64>>()?);
                file.rewind()?;
            }
            let as_it_is = self.whole && self.kind == Some(Kind::Bytes);
            Ok((if as_it_is { Box::new(file) } else { Box::new(lines::saved(file)) }, total))
        };
        check().map_err(|failure| failure.at(path.display()).and("nothing was sent"))
    }

    async fn send_lines(&self, queue: &Queue, format: Format) -> Result {
        if self.dedupe_key.is_some() {
            return Err(Failure::new("one --dedupe-key for many lines would keep only the first"));
        }
        let ((input, total), mut sent) = (self.open()?, Sent::default());
        let typed = self.file.is_none() && io::stdin().is_terminal();
        let bar = if typed { ProgressBar::hidden() } else { progress_bar(total) };
        self.stream(queue, input, &mut sent, bar).await.map_err(|failure| match sent.messages {
            0 => failure.and("no message is known to have been sent"),
            some => {
                failure.and(format_args!("sent {}, up to line {}", count(some, "message"), sent.last_line))
            }
        })?;
        format.print(format!("sent {}", count(sent.messages, "message")), json!({ "sent": sent.messages }))
    }

    /// A signal takes effect between batches, so that the count is exact.
    async fn stream(&self, queue: &Queue, input: Input, sent: &mut Sent, bar: ProgressBar) -> Result {
        let mut ending = signals::listen(signals::ENDING)?;
        let (sender, mut batches) = tokio::sync::mpsc::channel(1);
        let mut lines = Lines::new(input, self.kind);
        std::thread::Builder::new().spawn(move || lines.try_for_each(|batch| sender.blocking_send(batch)))?;
        loop {
            let batch = tokio::select! {
                biased;
                Some(signal) = ending.recv() => return Err(Failure::signal(signal)),
                batch = batches.recv() => batch,
            };
            let Some(batch) = batch.transpose()? else { return Ok(()) };
            let result = queue.send_many(batch.iter().map(|(_, body)| self.outgoing(body.clone()))).await;
            let accepted = &batch[..result.as_ref().map_or_else(redkit::Error::sent, Vec::len)];
            sent.messages += accepted.len() as u64;
            sent.last_line = accepted.last().map_or(sent.last_line, |&(line, _)| line);
            bar.set_position(sent.messages);
            match (result, batch.last()) {
                (Err(error), Some((line, _))) if error.kind() == ErrorKind::OutcomeUnknown => {
                    return Err(Failure::new(error).and(format_args!("lines up to {line} may have arrived")));
                }
                (result, _) => drop(result?),
            }
        }
    }
}

/// It is drawn only where standard error is a terminal.
fn progress_bar(total: Option<u64>) -> ProgressBar {
    let (bar, template) = match total {
        Some(total) => (ProgressBar::new(total), "{wide_bar} {human_pos}/{human_len} sent, {eta} left"),
        None => (ProgressBar::no_length(), "{human_pos} sent in {elapsed}"),
    };
    let style = ProgressStyle::with_template(template).expect("the template is valid");
    bar.with_style(style).with_finish(ProgressFinish::AndClear)
}
