use std::collections::HashSet;

use napi::bindgen_prelude::*;
use napi::threadsafe_function::ThreadsafeFunctionCallMode;
use napi_derive::napi;
use redkit::seam::{self, Op};

use crate::convert::output;
use crate::replies::{Fault, Replies};

#[napi]
pub struct Inbox {
    inbox: seam::Inbox,
    /// The operations whose replies' strings become `Buffer`s.
    buffering: HashSet<u32>,
}

impl Inbox {
    pub fn submit(&mut self, op: Op) -> u32 {
        self.inbox.submit(op)
    }

    pub fn submit_buffering(&mut self, op: Op, buffers: bool) -> u32 {
        let id = self.submit(op);
        self.buffering.extend(buffers.then_some(id));
        id
    }
}

#[napi]
impl Inbox {
    /// `wake` does not keep the process alive; `lib/run.ts` decides what does.
    #[napi(constructor, catch_unwind)]
    pub fn new(wake: Function<'_, (), ()>) -> Result<Self> {
        let wake = wake.build_threadsafe_function::<()>().weak::<true>().build()?;
        let inbox = seam::Inbox::new(move || _ = wake.call((), ThreadsafeFunctionCallMode::NonBlocking));
        Ok(Self {
            inbox: inbox.map_err(|error| Error::from_reason(error.to_string()))?,
            buffering: HashSet::new(),
        })
    }

    /// Each finished operation's id and then its value. A failure has `-1 - id` and then its error. One more
    /// item at the end asks for another drain.
    #[napi(catch_unwind)]
    pub fn drain<'a>(
        &mut self,
        env: &'a Env,
        make_error: Function<'a, Fault<'a>, Unknown<'a>>,
    ) -> Result<Vec<Unknown<'a>>> {
        let mut drained = Vec::new();
        for id in self.inbox.drain() {
            let (result, buffers) = (
                self.inbox.take(id).expect("it was just drained"),
                !self.buffering.is_empty() && self.buffering.remove(&id),
            );
            let replies = Replies { env, make_error: &make_error, buffers };
            let unconvertible =
                |error: Error| redkit::Error::new(redkit::ErrorKind::Internal, error.reason.clone());
            drained.extend(match result.and_then(|value| output(&replies, value).map_err(unconvertible)) {
                Ok(value) => [id.into_unknown(env)?, value],
                Err(error) => [(-1 - id as i32).into_unknown(env)?, replies.error(&error)?],
            });
        }
        drained.extend(self.inbox.wants_drain().then(|| ().into_unknown(env)).transpose()?);
        Ok(drained)
    }

    #[napi(catch_unwind)]
    pub fn cancel(&mut self, id: u32) {
        self.buffering.remove(&id);
        self.inbox.cancel(id);
    }

    #[napi]
    pub fn panic(&mut self) -> u32 {
        self.submit(seam::op::panic())
    }
}
