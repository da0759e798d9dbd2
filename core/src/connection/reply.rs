//! Replies, decoded from RESP2 in one pass however the bytes are split, and without copying strings.

use std::io;

use bytes::{Buf, Bytes, BytesMut};

use crate::{Error, ErrorKind, Result};

const MAX_DEPTH: usize = 128;
const MAX_LINE: usize = 1024 * 1024;

/// What the server answered.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reply {
    /// No value.
    Nil,
    /// An integer.
    Int(i64),
    /// A short status, such as `OK`.
    Status(Bytes),
    /// A string of any bytes.
    Bulk(Bytes),
    /// A list of replies.
    Array(Vec<Reply>),
    /// An error inside a list. One that stands alone is returned as the call's own.
    Error(Box<Error>),
}

impl Reply {
    /// Turns an error reply into an [`Error`].
    pub fn into_result(self) -> Result<Self> {
        match self {
            Self::Error(error) => Err(*error),
            other => Ok(other),
        }
    }

    /// The bytes of a string or a status.
    pub fn as_bytes(&self) -> Option<&Bytes> {
        match self {
            Self::Status(bytes) | Self::Bulk(bytes) => Some(bytes),
            _ => None,
        }
    }

    /// A string or a status, if it is UTF-8.
    pub fn as_str(&self) -> Option<&str> {
        str::from_utf8(self.as_bytes()?).ok()
    }

    /// An integer, or a string that spells one.
    pub fn as_int(&self) -> Option<i64> {
        match self {
            Self::Int(number) => Some(*number),
            other => other.as_str()?.parse().ok(),
        }
    }

    /// The items of a list.
    pub fn as_array(&self) -> Option<&[Self]> {
        match self {
            Self::Array(items) => Some(items),
            _ => None,
        }
    }

    /// The error, if it is one.
    pub fn as_error(&self) -> Option<&Error> {
        if let Self::Error(error) = self { Some(error) } else { None }
    }

    pub(crate) fn has_code(&self, code: &str) -> bool {
        self.as_error().is_some_and(|error| error.server_code() == Some(code))
    }

    pub(crate) fn as_count(&self) -> Option<u64> {
        self.as_int()?.try_into().ok()
    }

    /// Reads a reply of known shape.
    pub(crate) fn parse<T>(&self, read: impl FnOnce(&Self) -> Option<T>) -> Result<T> {
        read(self)
            .ok_or_else(|| Error::new(ErrorKind::ServerError, "the server's reply has an unexpected shape"))
    }
}

#[derive(Default)]
pub struct Decoder {
    /// The lists that are still being filled, outermost first, with their full lengths.
    open: Vec<(Vec<Reply>, usize)>,
    /// How many bytes the string at the front of the buffer still lacks.
    pub missing: usize,
}

fn malformed(what: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, what)
}

impl Decoder {
    /// Takes the next whole reply from the front of `input`, if there is one.
    pub fn decode(&mut self, input: &mut BytesMut) -> io::Result<Option<Reply>> {
        self.missing = 0;
        'items: loop {
            if input.first().is_some_and(|marker| !b"+-:$*".contains(marker)) {
                return Err(malformed("its reply is not in the Redis protocol"));
            }
            let Some(end) = memchr::memchr(b'\n', input) else {
                return if input.len() > MAX_LINE {
                    Err(malformed("a reply line is too long"))
                } else {
                    Ok(None)
                };
            };
            let line =
                input[1..end].strip_suffix(b"\r").ok_or_else(|| malformed("a reply line ends wrongly"))?;
            let number = || {
                let parsed = str::from_utf8(line).ok().and_then(|digits| digits.parse::<i64>().ok());
                parsed.ok_or_else(|| malformed("a reply has a malformed number"))
            };
            let (mut reply, used) = match input[0] {
                b'+' if line == b"OK" => (Reply::Status(Bytes::from_static(b"OK")), end + 1),
                b'+' => (Reply::Status(Bytes::copy_from_slice(line)), end + 1),
                b'-' => (Reply::Error(Error::from_server(&String::from_utf8_lossy(line)).into()), end + 1),
                b':' => (Reply::Int(number()?), end + 1),
                marker => match (marker, usize::try_from(number()?)) {
                    (_, Err(_)) => (Reply::Nil, end + 1),
                    (b'$', Ok(length)) => {
                        self.missing = length.saturating_add(end + 3).saturating_sub(input.len());
                        if self.missing > 0 {
                            return Ok(None);
                        }
                        input.advance(end + 1);
                        (Reply::Bulk(input.split_to(length).freeze()), 2)
                    }
                    (_, Ok(0)) => (Reply::Array(Vec::new()), end + 1),
                    (_, Ok(_)) if self.open.len() == MAX_DEPTH => {
                        return Err(malformed("a reply is nested more than 128 deep"));
                    }
                    (_, Ok(length)) => {
                        input.advance(end + 1);
                        self.open.push((Vec::with_capacity(length.min(4096)), length));
                        continue;
                    }
                },
            };
            input.advance(used);
            while let Some((items, length)) = self.open.last_mut() {
                items.push(reply);
                if items.len() < *length {
                    continue 'items;
                }
                reply = Reply::Array(std::mem::take(items));
                self.open.pop();
            }
            return Ok(Some(reply));
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    fn encode(reply: &Reply) -> Vec<u8> {
        match reply {
            Reply::Nil => b"$-1\r\n".to_vec(),
            Reply::Int(number) => format!(":{number}\r\n").into(),
            Reply::Status(text) => [b"+", &text[..], b"\r\n"].concat(),
            Reply::Error(text) => format!("-{text}\r\n").into(),
            Reply::Bulk(bytes) => [format!("${}\r\n", bytes.len()).as_bytes(), bytes, b"\r\n"].concat(),
            Reply::Array(items) => {
                format!("*{}\r\n", items.len()).bytes().chain(items.iter().flat_map(encode)).collect()
            }
        }
    }

    fn replies() -> impl Strategy<Value = Reply> {
        prop_oneof![
            Just(Reply::Nil),
            any::<i64>().prop_map(Reply::Int),
            "[A-Z ]{0,4}".prop_map(|text| Reply::Status(text.into())),
            "[A-Z ]{0,9}".prop_map(|text| Reply::Error(Error::from_server(&text).into())),
            "[\r\n$*1é]{0,20}".prop_map(|text| Reply::Bulk(text.into())),
        ]
        .prop_recursive(4, 32, 5, |inner| vec(inner, 0..5).prop_map(Reply::Array))
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn replies_survive_any_split(sent in vec(replies(), 1..5), step in 1..40_usize) {
            let (mut decoder, mut input, mut received) = (Decoder::default(), BytesMut::new(), Vec::new());
            for chunk in sent.iter().flat_map(encode).collect::<Vec<_>>().chunks(step) {
                input.extend_from_slice(chunk);
                received.extend(std::iter::from_fn(|| decoder.decode(&mut input).unwrap()));
            }
            prop_assert_eq!(received, sent);
        }

        #[test]
        fn garbage_never_yields_a_reply_out_of_nothing(garbage in "[-+:$*0-9\r\n]{0,40}") {
            let mut input = BytesMut::from(garbage.as_str());
            if let Ok(Some(_)) = Decoder::default().decode(&mut input) {
                prop_assert!(input.len() < garbage.len());
            }
        }
    }
}
