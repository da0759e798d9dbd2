//! Fuzz targets for what a queue stores.

use bytes::Bytes;

use super::envelope::Envelope;
use super::holdings::{Holdings, read_manifest};
use super::{Body, BodyKind, Integers, MessageId};
use crate::fuzz::Target;
use crate::pack::take_bytes;

pub const ENVELOPE: Target = Target {
    name: "envelope",
    check: envelope,
    seeds: &[
        b"\xC1RK\x01\x01\x09iiiiiiiiiiiiiiii\x86\x01\x02\x03\x01\x07\x0A\x05\xA1g\x06\xA1d\x08\x92\xA1k\xA1vhi",
        b"\xC1RK\x01\x00\x00iiiiiiiiiiiiiiii\x81\x04\x92\x02\xCD\x04\x00",
    ],
};

pub const MANIFEST: Target = Target {
    name: "manifest",
    check: manifest,
    seeds: &[b"\xA7\x94\x01\xA1\x05\x02\xA1\x01\xA7\x93\xA1a\xA1b\xA1c\xA3\x91\xA1d"],
};

pub const JSON: Target = Target {
    name: "json",
    check: json,
    seeds: &[br#"{"a\"1": [9007199254740993, -0.10000000000000001, 1e400, 12E-3, null]}"#],
};

/// What is read must survive being stored again, as every retry does that.
fn envelope(input: &[u8]) {
    let plain_id = MessageId::new(0, 1);
    let Ok(read) = Envelope::decode(Bytes::copy_from_slice(input), plain_id) else { return };
    let again = Envelope::decode(read.encode().into(), plain_id).expect("it was just written");
    assert_eq!((&again.body, again.size(), again.body_place()), (&read.body, read.size(), read.body_place()));
    assert_eq!(again.encode(), read.encode());
    assert_eq!(read.id.to_string().parse(), Ok(read.id));
    assert_eq!(read.id.sent_at().is_some(), read.id.millis() > 0);
    // An ack of a bare element cleans nothing up.
    let owns_nothing = (read.group(), read.dedupe_key(), read.by_reference) == (None, None, None);
    assert!(owns_nothing || !Envelope::is_bare(input));
}

/// A manifest and then its batches. Recovery must come to the end of whatever it rebuilds from them.
fn manifest(mut input: &[u8]) {
    let mut holdings = Holdings::new("token".into());
    for (batch, bitmap) in take_bytes(&mut input).and_then(read_manifest).unwrap_or_default() {
        let packed = Bytes::copy_from_slice(take_bytes(&mut input).unwrap_or_default());
        if holdings.restore(batch, packed, bitmap).is_none() {
            return;
        }
    }
    assert!(read_manifest(&holdings.manifest()).is_some());
    for place in holdings.places().collect::<Vec<_>>() {
        assert!(holdings.envelope(place).is_some());
        holdings.remove(place);
    }
    assert_eq!(holdings.count(), 0);
}

/// An integer that is let through must come out of a double as it went in.
fn json(input: &[u8]) {
    let body = Body { kind: BodyKind::Json, bytes: Bytes::copy_from_slice(input) };
    let [doubles, exact] = [Integers::Doubles, Integers::Exact].map(|host| body.check(Some(host)).is_ok());
    assert!(exact || !doubles);
    if let (true, Ok(integer)) = (doubles, body.parse::<i128>()) {
        assert_eq!((integer as f64).to_string().parse(), Ok(integer));
    }
}
