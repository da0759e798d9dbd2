//! A cached value as it is stored: format version 1, described in `docs/format.md`.

use bytes::{Buf, Bytes};

use crate::{Body, BodyKind};

const MAGIC: &[u8; 3] = b"\xC1C\x01";
const NO_VALUE: u8 = 0xFF;
/// As in `claim.lua`.
pub const HEADER_BYTES: usize = 12;

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    /// `None` for what does not exist.
    pub value: Option<Body>,
    /// By the server's clock, in milliseconds. Zero for one that is fresh for as long as it lasts.
    pub stale_at: u64,
}

impl Entry {
    /// The header, and what follows it.
    pub fn encode(&self) -> (Vec<u8>, &[u8]) {
        let (kind, body) =
            self.value.as_ref().map_or((NO_VALUE, &[][..]), |body| (body.kind as u8, &body.bytes));
        ([&MAGIC[..], &[kind], &self.stale_at.to_be_bytes()].concat(), body)
    }

    /// `None` for anything else, which is then loaded afresh.
    pub fn decode(mut stored: Bytes) -> Option<Self> {
        stored.starts_with(MAGIC).then(|| stored.advance(MAGIC.len()))?;
        let (kind, stale_at) = (stored.try_get_u8().ok()?, stored.try_get_u64().ok()?);
        let value = match kind {
            NO_VALUE => None,
            kind => Some(Body { kind: BodyKind::from_code(kind)?, bytes: stored }),
        };
        Some(Self { value, stale_at })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn an_entry_reads_back_as_written(bytes: Option<Vec<u8>>, kind in 0..3_u8, stale_at: u64) {
            let value = bytes.map(|bytes| Body { kind: BodyKind::from_code(kind).unwrap(), bytes: bytes.into() });
            let entry = Entry { value, stale_at };
            let (header, body) = entry.encode();
            prop_assert_eq!(header.len(), HEADER_BYTES);
            prop_assert_eq!(Entry::decode([&header, body].concat().into()), Some(entry.clone()));
        }
    }

    /// These bytes are what users have stored.
    #[test]
    fn version_1_is_stable() {
        let stored = Bytes::from_static(b"\xC1C\x01\x01\0\0\0\0\0\0\x01\0hello");
        assert_eq!(Entry::decode(stored), Some(Entry { value: Some("hello".into()), stale_at: 256 }));
    }
}
