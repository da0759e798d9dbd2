//! Replies and errors as JavaScript values.

use napi::bindgen_prelude::*;
use napi_derive::napi;
use redkit::Reply;

const MAX_SAFE_INTEGER: u64 = (1 << 53) - 1;

#[napi(object, object_from_js = false)]
pub struct Fault<'a> {
    pub code: String,
    pub message: String,
    pub server_code: Option<String>,
    pub sent: f64,
    pub replies: Option<Unknown<'a>>,
}

pub struct Replies<'a, 'f> {
    pub env: &'a Env,
    pub make_error: &'f Function<'a, Fault<'a>, Unknown<'a>>,
    /// Whether strings become `Buffer`s.
    pub buffers: bool,
}

/// Decodes UTF-8 as Node does, with replacement characters for what is not.
pub fn text<'a>(env: &'a Env, bytes: &[u8]) -> Result<Unknown<'a>> {
    match str::from_utf8(bytes) {
        Ok(valid) => valid.into_unknown(env),
        Err(_) => String::from_utf8_lossy(bytes).into_owned().into_unknown(env),
    }
}

impl<'a> Replies<'a, '_> {
    pub fn error(&self, error: &redkit::Error) -> Result<Unknown<'a>> {
        self.make_error.call(Fault {
            code: format!("{:?}", error.kind()),
            message: error.to_string(),
            server_code: error.server_code().map(Into::into),
            sent: error.sent() as f64,
            replies: error.replies().map(|all| self.list(all)).transpose()?,
        })
    }

    pub fn value(&self, reply: &Reply) -> Result<Unknown<'a>> {
        let env = self.env;
        match reply {
            Reply::Nil => Null.into_unknown(env),
            Reply::Int(number) if number.unsigned_abs() > MAX_SAFE_INTEGER => {
                BigInt::from(*number).into_unknown(env)
            }
            Reply::Int(number) => number.into_unknown(env),
            Reply::Status(bytes) | Reply::Bulk(bytes) if self.buffers => {
                BufferSlice::copy_from(env, bytes)?.into_unknown(env)
            }
            Reply::Status(bytes) | Reply::Bulk(bytes) => text(env, bytes),
            Reply::Array(items) => self.list(items),
            Reply::Error(error) => self.error(error),
        }
    }

    fn list(&self, items: &[Reply]) -> Result<Unknown<'a>> {
        let mut all: Vec<Unknown<'a>> = Vec::with_capacity(items.len());
        for (index, item) in items.iter().enumerate() {
            // A broken pipeline can have the same error a million times.
            let repeated =
                all.last().filter(|_| item.as_error().is_some() && items[index - 1] == *item).copied();
            all.push(repeated.map_or_else(|| self.value(item), Ok)?);
        }
        all.into_unknown(self.env)
    }
}
