use napi::bindgen_prelude::*;
use napi_derive::napi;
use redkit::Failure;
use redkit::seam::{self, Owner, op};

use crate::commands::Transaction;
use crate::convert::{Content, Options, body, count, duration, settings, tagged_content, text, throw};
use crate::inbox::Inbox;
use crate::worker::Worker;

#[napi]
pub struct Queue {
    pub(crate) queue: redkit::Queue,
}

impl From<redkit::Queue> for Queue {
    fn from(queue: redkit::Queue) -> Self {
        Self { queue }
    }
}

#[napi]
impl Queue {
    #[napi(getter)]
    pub fn name(&self) -> &str {
        self.queue.name()
    }

    #[napi(catch_unwind)]
    pub fn send(
        &self,
        inbox: &mut Inbox,
        content: Content<'_>,
        json: bool,
        options: Options<'_>,
    ) -> Result<u32, String> {
        let options = settings(options).send().map_err(throw)?;
        Ok(inbox.submit(op::send(&self.queue, seam::outgoing(body(content, json), options))))
    }

    /// `own` has the options of the messages that do not take the `shared` ones, in order of position.
    #[napi(catch_unwind)]
    pub fn send_many(
        &self,
        inbox: &mut Inbox,
        contents: Vec<Content<'_>>,
        json: Uint8ArraySlice<'_>,
        shared: Options<'_>,
        own: Vec<(u32, Options<'_>)>,
    ) -> Result<u32, String> {
        let (shared, mut own) = (settings(shared).send_each().map_err(throw)?, own.into_iter().peekable());
        let messages = contents.into_iter().zip(json.iter()).zip(0..).map(|((content, &json), position)| {
            let options = match own.next_if(|(at, _)| *at == position) {
                Some((_, options)) => settings(options).send().map_err(throw)?,
                None => shared.clone(),
            };
            Ok(seam::outgoing(body(content, json == 1), options))
        });
        Ok(inbox.submit(op::send_many(&self.queue, messages.collect::<Result<_, String>>()?)))
    }

    #[napi(catch_unwind)]
    pub fn receive(&self, inbox: &mut Inbox, wait: Option<Unknown<'_>>) -> Result<u32, String> {
        Ok(inbox.submit(op::receive(&self.queue, duration("wait", wait)?)))
    }

    #[napi(catch_unwind)]
    pub fn consume(&self, options: Options<'_>, batches: bool) -> Result<Worker, String> {
        let (options, batch_size) = settings(options).consume(batches).map_err(throw)?;
        let (worker, lanes) = seam::start_worker(&self.queue, &options, batch_size).map_err(throw)?;
        Ok(Worker::new(worker, lanes, batches))
    }

    #[napi(catch_unwind)]
    pub fn stats(&self, inbox: &mut Inbox) -> u32 {
        inbox.submit(op::stats(&self.queue))
    }

    #[napi(catch_unwind)]
    pub fn peek(&self, inbox: &mut Inbox, limit: Option<Unknown<'_>>) -> Result<u32, String> {
        Ok(inbox.submit(op::peek(&self.queue, count("limit", limit)?)))
    }

    #[napi(catch_unwind)]
    pub fn pause(&self, inbox: &mut Inbox) -> u32 {
        inbox.submit(op::pause(&self.queue))
    }

    #[napi(catch_unwind)]
    pub fn resume(&self, inbox: &mut Inbox) -> u32 {
        inbox.submit(op::resume(&self.queue))
    }

    #[napi(catch_unwind)]
    pub fn purge(&self, inbox: &mut Inbox) -> u32 {
        inbox.submit(op::purge(&self.queue))
    }

    #[napi(catch_unwind)]
    pub fn cancel(&self, inbox: &mut Inbox, id: Unknown<'_>) -> Result<u32, String> {
        Ok(inbox.submit(op::cancel(&self.queue, text("a message's id", id)?.parse().map_err(throw)?)))
    }

    #[napi(catch_unwind)]
    pub fn dead_letters(
        &self,
        inbox: &mut Inbox,
        limit: Option<Unknown<'_>>,
        after: Option<Unknown<'_>>,
    ) -> Result<u32, String> {
        let after = after.map(|after| text("after", after)).transpose()?;
        Ok(inbox.submit(op::dead_letters(&self.queue, count("limit", limit)?, after)))
    }

    #[napi(catch_unwind)]
    pub fn redrive(&self, inbox: &mut Inbox) -> u32 {
        inbox.submit(op::redrive(&self.queue))
    }

    #[napi(catch_unwind)]
    pub fn purge_dead(&self, inbox: &mut Inbox) -> u32 {
        inbox.submit(op::purge_dead(&self.queue))
    }
}

/// Nothing for done, or what `lib/handlers.ts` makes of an exception.
pub type Verdict<'a> = Option<(String, Option<Unknown<'a>>)>;

pub fn handler_result(verdict: Verdict<'_>) -> Result<std::result::Result<(), Failure>, String> {
    let Some((kind, detail)) = verdict else { return Ok(Ok(())) };
    let reason = || detail.map_or(Ok(String::new()), |reason| text("the reason", reason));
    Ok(Err(match &*kind {
        "rollback" => Failure::Rollback,
        "retry" => Failure::Retry(duration("delay", detail)?),
        "dead" => Failure::DeadLetter(reason()?),
        _ => Failure::Error(reason()?),
    }))
}

#[napi(custom_finalize)]
pub struct Message {
    message: redkit::Message,
}

impl Message {
    pub fn new(env: &Env, message: redkit::Message) -> Self {
        let message = Self { message };
        message.account(env, 1);
        message
    }

    /// Tells the garbage collector of a large body, which it cannot see.
    fn account(&self, env: &Env, sign: i64) {
        if let size @ 4096.. = self.message.data().len() {
            let _ = env.adjust_external_memory(sign * size as i64);
        }
    }
}

impl ObjectFinalize for Message {
    fn finalize(self, env: Env) -> Result<()> {
        self.account(&env, -1);
        Ok(())
    }
}

#[napi]
impl Message {
    #[napi(catch_unwind)]
    pub fn content<'a>(&self, env: &'a Env) -> Result<Unknown<'a>> {
        tagged_content(env, self.message.body())
    }

    #[napi(getter)]
    pub fn id(&self) -> String {
        self.message.id().to_string()
    }

    #[napi(getter)]
    pub fn attempt(&self) -> u32 {
        self.message.attempt()
    }

    #[napi(getter)]
    pub fn rollbacks(&self) -> u32 {
        self.message.rollbacks()
    }

    #[napi(getter)]
    pub fn group(&self) -> Option<&str> {
        self.message.group()
    }

    #[napi(getter)]
    pub fn headers(&self) -> Vec<(String, String)> {
        self.message.headers().to_vec()
    }

    #[napi(getter, catch_unwind)]
    pub fn held(&self) -> bool {
        self.message.held()
    }

    #[napi(catch_unwind)]
    pub fn transaction(&self, options: Options<'_>) -> Result<Transaction, String> {
        Transaction::start(Owner::Message(&self.message), options)
    }

    #[napi(catch_unwind)]
    pub fn ended(&self, inbox: &mut Inbox) -> u32 {
        inbox.submit(op::message_ended(&self.message))
    }

    #[napi(catch_unwind)]
    pub fn settle(&self, inbox: &mut Inbox, verdict: Verdict<'_>) -> Result<u32, String> {
        Ok(inbox.submit(op::settle(&self.message, handler_result(verdict)?)))
    }
}
