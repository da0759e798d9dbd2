use napi::bindgen_prelude::*;
use napi_derive::napi;
use redkit::Failure;
use redkit::seam::{Lane, LoopLanes, op};

use crate::convert::duration;
use crate::inbox::Inbox;
use crate::monitor::Health;
use crate::queue::{Message, Verdict, handler_result};

type Job = Either<Message, Vec<Message>>;

#[napi]
pub struct Worker {
    worker: redkit::Worker,
    lanes: LoopLanes,
    batches: bool,
}

impl Worker {
    pub fn new(worker: redkit::Worker, lanes: Vec<Lane>, batches: bool) -> Self {
        Self { worker, lanes: LoopLanes::new(lanes), batches }
    }
}

fn job(env: &Env, messages: &[redkit::Message], batches: bool) -> Option<Job> {
    let (first, wrap) = (messages.first()?, |message: &redkit::Message| Message::new(env, message.clone()));
    Some(if batches { Either::B(messages.iter().map(wrap).collect()) } else { Either::A(wrap(first)) })
}

#[napi]
impl Worker {
    #[napi(catch_unwind)]
    pub fn ready(&self, inbox: &mut Inbox) -> u32 {
        inbox.submit(self.lanes.ready())
    }

    #[napi(catch_unwind)]
    pub fn start(&mut self, env: &Env) -> Option<(u32, Job)> {
        let (lane, messages) = self.lanes.start()?;
        Some((lane as u32, job(env, messages, self.batches)?))
    }

    #[napi(catch_unwind)]
    pub fn advance(&mut self, env: &Env, lane: u32, verdict: Verdict<'_>) -> Option<Job> {
        // A `Retry` with a wrong delay is one more way for a handler to fail.
        let result =
            handler_result(verdict).unwrap_or_else(|error| Err(Failure::Error(error.reason.clone())));
        job(env, self.lanes.finish(lane as usize, result), self.batches)
    }

    #[napi(catch_unwind)]
    pub fn stop(&self, inbox: &mut Inbox, timeout: Option<Unknown<'_>>) -> Result<u32, String> {
        Ok(inbox.submit(op::stop(&self.worker, duration("timeout", timeout)?)))
    }

    #[napi(catch_unwind)]
    pub fn health(&self) -> Health {
        self.worker.health().into()
    }

    #[napi(catch_unwind)]
    pub fn wait(&self, inbox: &mut Inbox) -> u32 {
        inbox.submit(op::wait(&self.worker))
    }
}
