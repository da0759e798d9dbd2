//! A message as it is stored: format version 1, described in `docs/format.md`.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use ulid::Ulid;

use super::{Body, BodyKind};
use crate::pack::{put_bytes, put_int, put_list_len, take_int, take_list_len, take_text};
use crate::{Error, Result};

/// 0xC1 starts no valid UTF-8, JSON, MessagePack or pickle.
const MAGIC: &[u8; 3] = b"\xC1RK";
const VERSION: u8 = 1;
const FIXED_BYTES: usize = 22;
const EMPTY_MAP: u8 = 0x80;

const ATTEMPTS: u64 = 1;
const ROLLBACKS: u64 = 2;
const CRASHES: u64 = 3;
const REFERENCE: u64 = 4;
const GROUP: u64 = 5;
const DEDUPE_KEY: u64 = 6;
const DEDUPE_WINDOW: u64 = 7;
const HEADERS: u64 = 8;

/// A message's id: a ULID whose time is that of the send, by the server's clock.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct MessageId(Ulid);

impl MessageId {
    /// Uses the low 80 bits of `unique`.
    pub(super) fn new(server_millis: u64, unique: u128) -> Self {
        Self(Ulid::from_parts(server_millis, unique))
    }

    pub(super) fn from_bytes(bytes: &[u8]) -> Option<Self> {
        Some(Self(Ulid::from_bytes(bytes.try_into().ok()?)))
    }

    pub(super) fn to_bytes(self) -> [u8; 16] {
        self.0.to_bytes()
    }

    pub(super) fn millis(self) -> u64 {
        self.0.timestamp_ms()
    }

    /// When the message was sent. One pushed onto the list by another client has no such time.
    pub fn sent_at(self) -> Option<SystemTime> {
        (self.millis() > 0).then(|| SystemTime::UNIX_EPOCH + Duration::from_millis(self.millis()))
    }

    /// Writes the id as text without allocating.
    pub fn encode(self, buffer: &mut [u8; 26]) -> &str {
        self.0.array_to_str(buffer)
    }
}

impl fmt::Display for MessageId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.encode(&mut [0; 26]))
    }
}

impl fmt::Debug for MessageId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::str::FromStr for MessageId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Ulid::from_string(text).map(Self).map_err(|_| Error::invalid(format!("{text:?} is not a message id")))
    }
}

/// A large body is a field of a hash that it shares with the others of its batch.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reference {
    /// The message's position in the batch, which is the field's name.
    pub position: u64,
    pub size: u64,
}

/// What only some messages carry.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Labels {
    pub group: Option<String>,
    pub dedupe_key: Option<String>,
    pub dedupe_window: u64,
    pub headers: Vec<(String, String)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Envelope {
    pub id: MessageId,
    pub priority: u8,
    /// Attempts that have failed.
    pub attempts: u32,
    pub rollbacks: u32,
    /// How many consumers in a row died while they held it.
    pub crashes: u32,
    /// For a body that is stored apart. `body` is then empty until it is fetched.
    pub by_reference: Option<Reference>,
    pub labels: Option<Arc<Labels>>,
    pub body: Body,
}

impl Envelope {
    pub fn new(id: MessageId, body: Body) -> Self {
        Self {
            id,
            priority: 0,
            attempts: 0,
            rollbacks: 0,
            crashes: 0,
            by_reference: None,
            labels: None,
            body,
        }
    }

    pub fn group(&self) -> Option<&str> {
        self.labels.as_ref()?.group.as_deref()
    }

    pub fn dedupe_key(&self) -> Option<&str> {
        self.labels.as_ref()?.dedupe_key.as_deref()
    }

    pub fn headers(&self) -> &[(String, String)] {
        self.labels.as_ref().map_or(&[], |labels| &labels.headers)
    }

    /// Whether an element has no fields, and so owns nothing that must go when it does.
    pub fn is_bare(element: &[u8]) -> bool {
        !element.starts_with(MAGIC) || element.get(FIXED_BYTES) == Some(&EMPTY_MAP)
    }

    /// The size of the body, wherever it is.
    pub fn size(&self) -> usize {
        self.by_reference.map_or(self.body.bytes.len(), |reference| reference.size as usize)
    }

    /// The batch whose hash has its body, named by its first id, and the field there.
    pub fn body_place(&self) -> Option<(MessageId, u64)> {
        let Reference { position, .. } = self.by_reference?;
        Some((MessageId::new(self.id.millis(), self.id.0.random().wrapping_sub(position.into())), position))
    }

    pub fn lacks_body(&self) -> bool {
        self.by_reference.is_some() && self.body.bytes.is_empty()
    }

    fn inline_body(&self) -> &[u8] {
        if self.by_reference.is_some() { &[] } else { &self.body.bytes }
    }

    /// Writes all that comes before the inline body.
    pub fn encode_head(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(MAGIC);
        out.extend_from_slice(&[VERSION, self.body.kind as u8, self.priority]);
        out.extend_from_slice(&self.id.to_bytes());
        let map = out.len();
        out.push(EMPTY_MAP);
        let field = |out: &mut Vec<u8>, tag| {
            out[map] += 1;
            put_int(out, tag);
        };
        let labels = self.labels.as_deref();
        for (tag, number) in [
            (ATTEMPTS, self.attempts.into()),
            (ROLLBACKS, self.rollbacks.into()),
            (CRASHES, self.crashes.into()),
            (DEDUPE_WINDOW, labels.map_or(0, |labels| labels.dedupe_window)),
        ] {
            if number > 0 {
                field(out, tag);
                put_int(out, number);
            }
        }
        if let Some(Reference { position, size }) = self.by_reference {
            field(out, REFERENCE);
            put_list_len(out, 2);
            [position, size].into_iter().for_each(|number| put_int(out, number));
        }
        for (tag, text) in [(GROUP, self.group()), (DEDUPE_KEY, self.dedupe_key())] {
            if let Some(text) = text {
                field(out, tag);
                put_bytes(out, text.as_bytes());
            }
        }
        if !self.headers().is_empty() {
            field(out, HEADERS);
            put_list_len(out, self.headers().len() * 2);
            self.headers()
                .iter()
                .flat_map(|(name, value)| [name, value])
                .for_each(|text| put_bytes(out, text.as_bytes()));
        }
    }

    pub fn encode(&self) -> Vec<u8> {
        let mut out = Vec::with_capacity(FIXED_BYTES + 16 + self.inline_body().len());
        self.encode_head(&mut out);
        out.extend_from_slice(self.inline_body());
        out
    }

    /// Reads a stored element. One with no envelope is a message of plain bytes, with the id given.
    pub fn decode(element: Bytes, plain_id: MessageId) -> Result<Self, &'static str> {
        match element.strip_prefix(MAGIC) {
            None => Ok(Self::new(plain_id, element.into())),
            Some([version, ..]) if *version > VERSION => Err("it was stored by a newer version of redkit"),
            Some(_) => Self::decode_fields(element).ok_or("its envelope is damaged"),
        }
    }

    fn decode_fields(mut element: Bytes) -> Option<Self> {
        let ([_, _, _, VERSION, kind, priority @ 0..=9, id @ ..], mut rest) =
            element.split_first_chunk::<FIXED_BYTES>()?
        else {
            return None;
        };
        let body = Body { kind: BodyKind::from_code(*kind)?, bytes: Bytes::new() };
        let mut envelope = Self { priority: *priority, ..Self::new(MessageId::from_bytes(id)?, body) };
        let input = &mut rest;
        for _ in 0..rmp::decode::read_map_len(input).ok()? {
            match take_int(input)? {
                ATTEMPTS => envelope.attempts = take_int(input)?.try_into().ok()?,
                ROLLBACKS => envelope.rollbacks = take_int(input)?.try_into().ok()?,
                CRASHES => envelope.crashes = take_int(input)?.try_into().ok()?,
                REFERENCE if take_list_len(input)? == 2 => {
                    envelope.by_reference =
                        Some(Reference { position: take_int(input)?, size: take_int(input)? })
                }
                GROUP => envelope.labels_mut().group = Some(take_text(input)?),
                DEDUPE_KEY => envelope.labels_mut().dedupe_key = Some(take_text(input)?),
                DEDUPE_WINDOW => envelope.labels_mut().dedupe_window = take_int(input)?,
                HEADERS => {
                    for _ in 0..take_list_len(input)? / 2 {
                        envelope.labels_mut().headers.push((take_text(input)?, take_text(input)?));
                    }
                }
                _ => return None,
            }
        }
        if envelope.by_reference.is_some() && !rest.is_empty() {
            return None;
        }
        let head = element.len() - rest.len();
        bytes::Buf::advance(&mut element, head);
        envelope.body.bytes = element;
        Some(envelope)
    }

    pub fn labels_mut(&mut self) -> &mut Labels {
        Arc::make_mut(self.labels.get_or_insert_default())
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::option;
    use proptest::prelude::*;

    use super::*;

    fn plain_id() -> MessageId {
        MessageId::new(0, 1)
    }

    prop_compose! {
        fn labels()(
            group in option::of(".{1,40}"),
            dedupe_key in option::of(".{1,40}"),
            dedupe_window in any::<u64>(),
            headers in vec((".{0,9}", ".{0,300}"), 0..20),
        ) -> Arc<Labels> {
            Arc::new(Labels { group, dedupe_key, dedupe_window, headers })
        }
    }

    prop_compose! {
        fn envelopes()(
            (millis, unique, kind, priority) in (0..1_u64 << 48, any::<u128>(), 0..3_u8, 0..10_u8),
            [attempts, rollbacks, crashes] in [0..300_u32, 0..2_u32, 0..3_u32],
            by_reference in option::of((0..2000_u64, 1..u64::MAX).prop_map(|(position, size)| Reference { position, size })),
            labels in option::of(labels()),
            bytes in vec(any::<u8>(), 0..50),
        ) -> Envelope {
            let bytes = if by_reference.is_some() { Bytes::new() } else { bytes.into() };
            let body = Body { kind: BodyKind::from_code(kind).unwrap(), bytes };
            Envelope { id: MessageId::new(millis, unique), priority, attempts, rollbacks, crashes, by_reference, labels, body }
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn an_envelope_reads_back_as_written(envelope in envelopes()) {
            prop_assert_eq!(Envelope::decode(envelope.encode().into(), plain_id()), Ok(envelope));
        }

        #[test]
        fn an_envelope_cut_short_is_refused(envelope in envelopes(), cut in any::<prop::sample::Index>()) {
            let mut head = Vec::new();
            envelope.encode_head(&mut head);
            head.truncate(MAGIC.len() + cut.index(head.len() - MAGIC.len()));
            prop_assert!(Envelope::decode(head.into(), plain_id()).is_err());
        }
    }

    #[test]
    fn an_envelope_with_a_body_both_inline_and_apart_is_refused() {
        let by_reference = Some(Reference { position: 0, size: 600 });
        let head = Envelope { by_reference, ..Envelope::new(plain_id(), "".into()) }.encode();
        assert!(Envelope::decode([&head, &b"more"[..]].concat().into(), plain_id()).is_err());
    }

    /// These bytes are what users have stored. They must stay readable.
    #[test]
    fn version_1_is_stable() {
        let stored = b"\xC1RK\x01\x01\x09\0\0\0\0\0\x01\0\0\0\0\0\0\0\0\0\x02\
            \x87\x01\x02\x02\x03\x03\x01\x07\x0A\x05\xA1g\x06\xA1d\x08\x92\xA1k\xA1vhello";
        let labels = Labels {
            group: Some("g".into()),
            dedupe_key: Some("d".into()),
            dedupe_window: 10,
            headers: vec![("k".into(), "v".into())],
        };
        let base = Envelope::new(MessageId::new(1, 2), "hello".into());
        let expected = Envelope {
            priority: 9,
            attempts: 2,
            rollbacks: 3,
            crashes: 1,
            labels: Some(labels.into()),
            ..base
        };
        let large = Bytes::from([&stored[..FIXED_BYTES], b"\x81\x04\x92\x02\xCD\x04\x00"].concat());
        let large = Envelope::decode(large, plain_id()).unwrap();
        assert_eq!((large.body_place(), large.size()), (Some((MessageId::new(1, 0), 2)), 1024));
        assert_eq!(expected.encode(), stored);
        assert_eq!(Envelope::decode(Bytes::from_static(stored), plain_id()), Ok(expected));
    }
}
