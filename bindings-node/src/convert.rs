//! JavaScript values to the core's, and back.

use std::time::{Duration, SystemTime};

use napi::bindgen_prelude::*;
use napi::{JsDate, JsValue};
use napi_derive::napi;
use redkit::seam::{self, Host, Output, Setting, Settings};
use redkit::{Body, BodyKind, Command, MessageId};

use crate::cache::Load;
use crate::commands::Subscription;
use crate::lock::{Guard, LockState};
use crate::queue::Message;
use crate::replies::Replies;

/// Throws with the error's kind as its `code`, from which `lib/errors.ts` picks the class.
pub fn throw(error: redkit::Error) -> Error<String> {
    Error::new(format!("{:?}", error.kind()), error)
}

fn read_setting(value: Unknown<'_>) -> Result<Setting> {
    Ok(match value.get_type()? {
        ValueType::Boolean => Setting::Flag(bool::from_unknown(value)?),
        ValueType::Number => Setting::Number(f64::from_unknown(value)?),
        ValueType::String => Setting::Text(String::from_unknown(value)?),
        ValueType::Object if value.is_date()? => {
            Setting::Time(JsDate::from_unknown(value)?.value_of()? / 1000.0)
        }
        // `lib/values.ts` has turned a mapping into its entries.
        ValueType::Object if value.is_array()? => Setting::Pairs(Vec::from_unknown(value)?),
        other => Setting::Other(format!("this {other}").to_lowercase()),
    })
}

pub fn setting(value: Unknown<'_>) -> Setting {
    read_setting(value).unwrap_or_else(|_| Setting::Other("this object".into()))
}

pub type Options<'a> = Option<Vec<(String, Unknown<'a>)>>;

pub fn settings(options: Options<'_>) -> Settings {
    let given = options.into_iter().flatten().map(|(name, value)| (name, setting(value)));
    Settings::new(Host::JavaScript, given.collect())
}

pub fn text(name: &str, value: Unknown<'_>) -> Result<String, String> {
    setting(value).text(name).map_err(throw)
}

pub fn duration(name: &str, value: Option<Unknown<'_>>) -> Result<Option<Duration>, String> {
    value.map(|value| setting(value).duration(name, Host::JavaScript)).transpose().map_err(throw)
}

pub fn count(name: &str, value: Option<Unknown<'_>>) -> Result<Option<usize>, String> {
    value.map(|value| setting(value).count(name)).transpose().map_err(throw)
}

pub type Content<'a> = Either<String, Uint8ArraySlice<'a>>;

pub fn body(content: Content<'_>, json: bool) -> Body {
    match content {
        Either::A(text) if json => seam::body(BodyKind::Json, text),
        Either::A(text) => text.into(),
        Either::B(bytes) => bytes.as_ref().into(),
    }
}

/// Bytes as a `Buffer`, and text or JSON as a string.
pub fn content<'a>(env: &'a Env, body: &Body) -> Result<Unknown<'a>> {
    match body.kind() {
        BodyKind::Bytes => BufferSlice::copy_from(env, body.bytes())?.into_unknown(env),
        BodyKind::Text | BodyKind::Json => crate::replies::text(env, body.bytes()),
    }
}

/// Like `content`, but JSON comes as its text in an array of one.
pub fn tagged_content<'a>(env: &'a Env, body: &Body) -> Result<Unknown<'a>> {
    let content = content(env, body)?;
    if body.kind() == BodyKind::Json { vec![content].into_unknown(env) } else { Ok(content) }
}

/// A list, or strings that `lib/command.ts` has joined with NULs.
pub type Args<'a> = Either<String, Vec<Content<'a>>>;

pub fn command(args: Args<'_>) -> Command {
    let mut command = Command::default();
    fill(&mut command, &args);
    command
}

pub fn fill(command: &mut Command, args: &Args<'_>) {
    match args {
        Either::A(joined) => joined.split('\0').for_each(|arg| command.push(arg)),
        Either::B(list) => list.iter().for_each(|arg| match arg {
            Either::A(text) => command.push(text),
            Either::B(bytes) => command.push(bytes),
        }),
    }
}

#[napi(object, object_from_js = false)]
pub struct Snapshot<'a> {
    pub id: Option<String>,
    pub content: Unknown<'a>,
    pub json: bool,
    pub attempts: u32,
    pub priority: u8,
    pub group: Option<String>,
    pub headers: Vec<(String, String)>,
    pub sent_at: Option<f64>,
    pub error: Option<String>,
    pub died_at: Option<f64>,
    pub cursor: Option<String>,
}

pub fn millis(time: SystemTime) -> f64 {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_millis() as f64
}

fn snapshot(env: &Env, message: redkit::Snapshot) -> Result<Snapshot<'_>> {
    let death = message.death.as_ref();
    Ok(Snapshot {
        id: message.id.map(|id| id.to_string()),
        content: content(env, &message.body)?,
        json: message.body.kind() == BodyKind::Json,
        attempts: message.attempts,
        priority: message.priority,
        sent_at: message.id.and_then(MessageId::sent_at).map(millis),
        error: death.map(|death| death.error.clone()),
        died_at: death.map(|death| millis(death.at)),
        cursor: death.map(|death| death.cursor.clone()),
        group: message.group,
        headers: message.headers,
    })
}

#[napi(object, object_from_js = false)]
pub struct Stats {
    pub ready: f64,
    pub active: f64,
    pub delayed: f64,
    pub dead: f64,
    pub paused: bool,
}

pub fn output<'a>(replies: &Replies<'a, '_>, output: Output) -> Result<Unknown<'a>> {
    let env = replies.env;
    match output {
        Output::Nothing => ().into_unknown(env),
        Output::Flag(flag) => flag.into_unknown(env),
        Output::Count(count) => (count as f64).into_unknown(env),
        Output::Reply(value) => replies.value(&value),
        Output::Subscription(subscription) => Subscription::from(subscription).into_unknown(env),
        Output::Guard(guard) => Guard::from(guard).into_unknown(env),
        Output::Id(id) => id.encode(&mut Default::default()).into_unknown(env),
        // One string crosses much faster than many.
        Output::Ids(ids) => ids
            .iter()
            .fold(String::new(), |all, id| all + id.encode(&mut Default::default()))
            .into_unknown(env),
        Output::Message(message) => Message::new(env, message).into_unknown(env),
        Output::Snapshots(messages) => messages
            .into_iter()
            .map(|message| snapshot(env, message))
            .collect::<Result<Vec<_>>>()?
            .into_unknown(env),
        Output::LockState(state) => LockState::from(state).into_unknown(env),
        Output::Flags(flags) => flags.into_unknown(env),
        // One number crosses much faster than an object; `lib/limiter.ts` reads it.
        Output::Admission(answer) if answer.allowed => (answer.remaining as f64).into_unknown(env),
        Output::Admission(answer) => {
            vec![answer.retry_after.as_micros().div_ceil(1000) as f64, answer.remaining as f64]
                .into_unknown(env)
        }
        Output::Values(values) => {
            let read =
                values.iter().map(|value| value.as_ref().map(|value| tagged_content(env, value)).transpose());
            read.collect::<Result<Vec<_>>>()?.into_unknown(env)
        }
        Output::Load(load) => Load::from(load).into_unknown(env),
        Output::Stats(stats) => {
            let [ready, active, delayed, dead] =
                [stats.ready, stats.active, stats.delayed, stats.dead].map(|n| n as f64);
            Stats { ready, active, delayed, dead, paused: stats.paused }.into_unknown(env)
        }
    }
}
