//! The Rust types of typed commands' arguments and replies.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use bytes::Bytes;

use crate::{Command, Error, ErrorKind, Reply, Result};

/// Text, bytes or a number.
pub trait Arg {
    /// Adds itself to a command.
    fn add_to(&self, command: &mut Command);
}

macro_rules! args {
    ($($kind:ty),* => |$value:ident| $bytes:expr) => {$(
        impl Arg for $kind {
            fn add_to(&self, command: &mut Command) {
                let $value = self;
                command.push($bytes);
            }
        }
    )*};
}
args!(str, String, [u8], Vec<u8>, Bytes => |bytes| bytes);
args!(Value => |value| &value.0);
args!(i32, i64, u32, u64, usize => |number| itoa::Buffer::new().format(*number));
args!(f32, f64 => |number| number.to_string());

impl<const N: usize> Arg for [u8; N] {
    fn add_to(&self, command: &mut Command) {
        command.push(self);
    }
}

impl<T: Arg + ?Sized> Arg for &T {
    fn add_to(&self, command: &mut Command) {
        (*self).add_to(command);
    }
}

impl Command {
    pub(crate) fn value(mut self, value: impl Arg) -> Self {
        value.add_to(&mut self);
        self
    }

    pub(crate) fn values(self, values: impl IntoIterator<Item = impl Arg>) -> Self {
        values.into_iter().fold(self, Self::value)
    }

    pub(super) fn pairs(self, pairs: impl IntoIterator<Item = (impl Arg, impl Arg)>) -> Self {
        pairs.into_iter().fold(self, |command, (first, second)| command.value(first).value(second))
    }

    /// Rounds up, as an expiry of zero deletes the key.
    pub(super) fn whole(self, duration: Duration, unit: Duration) -> Self {
        self.int(duration.as_nanos().div_ceil(unit.as_nanos()))
    }
}

/// A string from the server, which may be any bytes.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(pub Bytes);

impl Value {
    /// Reads it as UTF-8.
    pub fn text(&self) -> Result<&str> {
        str::from_utf8(&self.0).map_err(|cause| Error::invalid(format!("the value is not UTF-8: {cause}")))
    }

    /// Reads it as a number, or anything else that parses from text.
    pub fn parse<T: std::str::FromStr<Err: std::fmt::Display>>(&self) -> Result<T> {
        self.text()?.parse().map_err(|cause| Error::invalid(format!("the value does not parse: {cause}")))
    }
}

impl std::ops::Deref for Value {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

/// So that a map of values can be looked up by bytes.
impl std::borrow::Borrow<[u8]> for Value {
    fn borrow(&self) -> &[u8] {
        self
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self(Bytes::copy_from_slice(text.as_bytes()))
    }
}

impl PartialEq<&str> for Value {
    fn eq(&self, text: &&str) -> bool {
        self.0 == text.as_bytes()
    }
}

impl std::fmt::Debug for Value {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

/// What a reply can be read as.
pub trait FromReply: Sized + Send + 'static {
    /// `None` if the reply has another shape.
    fn read(reply: &Reply) -> Option<Self>;

    /// Fails on an error reply, or one of another shape.
    fn from_reply(reply: Reply) -> Result<Self> {
        let wrong = || {
            Error::new(ErrorKind::ServerError, format!("the reply is no {}", std::any::type_name::<Self>()))
        };
        Self::read(&reply.into_result()?).ok_or_else(wrong)
    }
}

macro_rules! from_reply {
    ($($kind:ty => |$reply:ident| $read:expr;)*) => {$(
        impl FromReply for $kind {
            fn read($reply: &Reply) -> Option<Self> {
                $read
            }
        }
    )*};
}
from_reply! {
    () => |_reply| Some(());
    Reply => |reply| Some(reply.clone());
    i64 => |reply| reply.as_int();
    f64 => |reply| reply.as_str()?.parse().ok();
    bool => |reply| Some(!matches!(reply, Reply::Nil | Reply::Int(0)));
    String => |reply| reply.as_str().map(Into::into);
    Value => |reply| reply.as_bytes().cloned().map(Value);
    Vec<(Value, f64)> => |reply| pairs(reply);
    HashMap<Value, Value> => |reply| pairs(reply);
    HashSet<Value> => |reply| items(reply);
    Vec<i64> => |reply| items(reply);
    Vec<Value> => |reply| items(reply);
    (Value, Value) => |reply| pairs::<_, _, Vec<_>>(reply)?.pop();
    (i64, i64) => |reply| pairs::<_, _, Vec<_>>(reply)?.pop();
}

fn items<T: FromReply, All: FromIterator<T>>(reply: &Reply) -> Option<All> {
    reply.as_array()?.iter().map(T::read).collect()
}

fn pairs<A: FromReply, B: FromReply, All: FromIterator<(A, B)>>(reply: &Reply) -> Option<All> {
    reply.as_array()?.chunks(2).map(|pair| A::read(&pair[0]).zip(B::read(pair.get(1)?))).collect()
}

impl<T: FromReply> FromReply for Option<T> {
    fn read(reply: &Reply) -> Option<Self> {
        if *reply == Reply::Nil { Some(None) } else { T::read(reply).map(Some) }
    }
}

impl<T: FromReply> FromReply for Vec<Option<T>> {
    fn read(reply: &Reply) -> Option<Self> {
        items(reply)
    }
}
