//! Handles for pipelines, transactions, scans and subscriptions.

use napi::bindgen_prelude::*;
use napi_derive::napi;
use redkit::seam::{self, Owner, op};
use redkit::{Command, Event};

use crate::convert::{Args, Content, Options, body, command, duration, fill, settings, throw};
use crate::inbox::Inbox;
use crate::queue::Queue;

#[napi]
pub struct Pipeline {
    pipeline: redkit::Pipeline,
    /// Reused, so that adding a command allocates less.
    scratch: Command,
}

impl From<redkit::Pipeline> for Pipeline {
    fn from(pipeline: redkit::Pipeline) -> Self {
        Self { pipeline, scratch: Command::default() }
    }
}

#[napi]
impl Pipeline {
    /// Returns whether it is full.
    #[napi(catch_unwind)]
    pub fn push(&mut self, args: Args<'_>) -> bool {
        self.scratch.clear();
        fill(&mut self.scratch, &args);
        self.pipeline.call(&self.scratch).is_full()
    }

    /// Like `push`, for several commands joined with NULs, each after the number of its arguments.
    #[napi(catch_unwind)]
    pub fn push_joined(&mut self, joined: String) -> bool {
        let mut parts = joined.split('\0');
        while let Some(count) = parts.next().and_then(|count| count.parse().ok()) {
            self.scratch.clear();
            parts.by_ref().take(count).for_each(|arg| self.scratch.push(arg));
            self.pipeline.call(&self.scratch);
        }
        self.pipeline.is_full()
    }

    #[napi]
    pub fn reset(&mut self) {
        self.pipeline.reset();
    }

    #[napi(catch_unwind)]
    pub fn execute(&mut self, inbox: &mut Inbox, strict: bool, buffers: bool) -> u32 {
        inbox.submit_buffering(op::execute(&mut self.pipeline, strict), buffers)
    }

    #[napi(catch_unwind)]
    pub fn load(&mut self, inbox: &mut Inbox, loaded: f64) -> u32 {
        inbox.submit(op::load(&mut self.pipeline, loaded as usize))
    }
}

#[napi]
pub struct Transaction {
    attempts: seam::Transaction,
}

impl Transaction {
    pub fn start(owner: Owner<'_>, options: Options<'_>) -> Result<Self, String> {
        Ok(Self { attempts: seam::transaction(owner, settings(options)).map_err(throw)? })
    }
}

#[napi]
impl Transaction {
    #[napi(catch_unwind)]
    pub fn read(&self, inbox: &mut Inbox, args: Args<'_>, buffers: bool) -> u32 {
        inbox.submit_buffering(op::read(&self.attempts, command(args)), buffers)
    }

    #[napi(catch_unwind)]
    pub fn write(&self, args: Args<'_>) -> Result<(), String> {
        self.attempts.write(command(args)).map_err(throw)
    }

    #[napi(catch_unwind)]
    pub fn send(
        &self,
        queue: &Queue,
        content: Content<'_>,
        json: bool,
        options: Options<'_>,
    ) -> Result<(), String> {
        let options = settings(options).send().map_err(throw)?;
        self.attempts.send(&queue.queue, seam::outgoing(body(content, json), options)).map_err(throw)
    }

    #[napi(catch_unwind)]
    pub fn conclude(&self, inbox: &mut Inbox, succeeded: bool) -> u32 {
        inbox.submit(op::conclude(&self.attempts, succeeded))
    }

    #[napi(catch_unwind)]
    pub fn abandon(&self) {
        self.attempts.abandon();
    }
}

#[napi]
pub struct Scan {
    scan: seam::SharedScan,
}

impl From<seam::SharedScan> for Scan {
    fn from(scan: seam::SharedScan) -> Self {
        Self { scan }
    }
}

#[napi]
impl Scan {
    #[napi(catch_unwind)]
    pub fn next_page(&self, inbox: &mut Inbox) -> u32 {
        inbox.submit(op::next_page(&self.scan))
    }
}

#[napi]
pub struct Subscription {
    subscription: redkit::Subscription,
}

impl From<redkit::Subscription> for Subscription {
    fn from(subscription: redkit::Subscription) -> Self {
        Self { subscription }
    }
}

#[napi]
impl Subscription {
    #[napi(catch_unwind)]
    pub fn take<'a>(&self, env: &'a Env) -> Result<Option<Vec<BufferSlice<'a>>>> {
        let parts = self.subscription.try_next().map(|event| match event {
            Event::Published(message) => {
                [message.channel, message.data].into_iter().chain(message.pattern).collect()
            }
            Event::Gap => Vec::new(),
        });
        parts.map(|parts| parts.iter().map(|part| BufferSlice::copy_from(env, &part.0)).collect()).transpose()
    }

    #[napi(catch_unwind)]
    pub fn ready(&self, inbox: &mut Inbox, wait: Option<Unknown<'_>>) -> Result<u32, String> {
        Ok(inbox.submit(op::event_ready(&self.subscription, duration("wait", wait)?)))
    }

    #[napi(catch_unwind)]
    pub fn close(&self) {
        self.subscription.close();
    }
}
