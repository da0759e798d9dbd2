use bytes::Bytes;

use super::json::{Integers, check_numbers};
use crate::limits::MAX_BODY_BYTES;
use crate::{Error, Result};

/// What a body was sent as. It arrives as the same kind in every language.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BodyKind {
    /// Any bytes.
    Bytes = 0,
    /// UTF-8 text.
    Text = 1,
    /// One JSON value, in UTF-8.
    Json = 2,
}

impl BodyKind {
    /// The kind whose discriminant is `code`.
    pub fn from_code(code: u8) -> Option<Self> {
        [Self::Bytes, Self::Text, Self::Json].get(usize::from(code)).copied()
    }
}

/// A message's content, or a cached value: bytes, text or JSON.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Body {
    pub(crate) kind: BodyKind,
    pub(crate) bytes: Bytes,
}

impl Body {
    /// Checks that `bytes` are what `kind` says.
    pub fn new(kind: BodyKind, bytes: impl Into<Bytes>) -> Result<Self> {
        let body = Self { kind, bytes: bytes.into() };
        body.check(None)?;
        Ok(body)
    }

    /// Fails unless it is what its kind says, and a host with these `integers` would read it unchanged.
    pub(super) fn check(&self, integers: Option<Integers>) -> Result<()> {
        match self.kind {
            BodyKind::Bytes => Ok(()),
            BodyKind::Text => self.text().map(drop),
            BodyKind::Json => {
                self.parse::<serde::de::IgnoredAny>()?;
                integers.map_or(Ok(()), |integers| self.check_numbers(integers))
            }
        }
    }

    pub(crate) fn check_numbers(&self, integers: Integers) -> Result<()> {
        if self.kind == BodyKind::Json { check_numbers(self.text()?, integers) } else { Ok(()) }
    }

    pub(crate) fn check_size(&self) -> Result<()> {
        match self.bytes.len() {
            0..=MAX_BODY_BYTES => Ok(()),
            size => Err(Error::invalid(format!("a body must be at most {MAX_BODY_BYTES} bytes, not {size}"))),
        }
    }

    /// Serialises a value as JSON.
    pub fn json(value: &impl serde::Serialize) -> Result<Self> {
        let bytes = serde_json::to_vec(value)
            .map_err(|cause| Error::invalid(format!("the body is not JSON: {cause}")))?;
        Ok(Self { kind: BodyKind::Json, bytes: bytes.into() })
    }

    /// What it was sent as.
    pub fn kind(&self) -> BodyKind {
        self.kind
    }

    /// The bytes, whatever the kind.
    pub fn bytes(&self) -> &Bytes {
        &self.bytes
    }

    /// Reads it as UTF-8.
    pub fn text(&self) -> Result<&str> {
        str::from_utf8(&self.bytes).map_err(|cause| Error::invalid(format!("the body is not UTF-8: {cause}")))
    }

    /// Reads it as JSON.
    pub fn parse<'a, T: serde::Deserialize<'a>>(&'a self) -> Result<T> {
        serde_json::from_str(self.text()?)
            .map_err(|cause| Error::invalid(format!("the body is not the expected JSON: {cause}")))
    }
}

impl From<Bytes> for Body {
    fn from(bytes: Bytes) -> Self {
        Self { kind: BodyKind::Bytes, bytes }
    }
}

impl From<Vec<u8>> for Body {
    fn from(bytes: Vec<u8>) -> Self {
        Bytes::from(bytes).into()
    }
}

impl From<&[u8]> for Body {
    fn from(bytes: &[u8]) -> Self {
        bytes.to_vec().into()
    }
}

impl From<String> for Body {
    fn from(text: String) -> Self {
        Self { kind: BodyKind::Text, bytes: text.into() }
    }
}

impl From<&str> for Body {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<serde_json::Value> for Body {
    fn from(value: serde_json::Value) -> Self {
        Self { kind: BodyKind::Json, bytes: value.to_string().into() }
    }
}
