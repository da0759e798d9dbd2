//! Which messages a consumer holds.
//!
//! The server keeps each claimed batch whole, and a manifest of which of its messages are unsettled.
//! So an ack costs it nothing per message, and anyone can rebuild a dead consumer's holdings.

use std::collections::BTreeMap;
use std::ops::Range;

use bytes::Bytes;

use super::MessageId;
use super::envelope::Envelope;
use crate::pack::{List, take_bytes, take_int, take_list_len};

/// Where a message is held. Places sort in order of delivery.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub batch: u64,
    pub index: usize,
}

struct Batch {
    packed: Bytes,
    /// `None` once settled.
    elements: Vec<Option<Range<usize>>>,
    unsettled: usize,
    /// Makes ids for elements with no envelope, the same in whoever reads this batch.
    id_seed: u128,
}

pub struct Holdings {
    pub token: String,
    batches: BTreeMap<u64, Batch>,
    count: usize,
}

impl Holdings {
    pub fn new(token: String) -> Self {
        Self { token, batches: BTreeMap::new(), count: 0 }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// A batch's field in the `claims` hash.
    pub fn field(&self, batch: u64) -> String {
        format!("{}:{batch}", self.token)
    }

    /// Adds a batch as the server packed it, and returns how many messages it has.
    pub fn add(&mut self, number: u64, packed: Bytes) -> Option<usize> {
        let mut input = &packed[..];
        let elements = (0..take_list_len(&mut input)?).map(|_| {
            let length = take_bytes(&mut input)?.len();
            let end = packed.len() - input.len();
            Some(Some(end - length..end))
        });
        let elements: Vec<_> = elements.collect::<Option<_>>()?;
        let digest = sha1_smol::Sha1::from(self.field(number)).digest().bytes();
        let (unsettled, id_seed) = (elements.len(), u128::from_le_bytes(*digest.first_chunk()?));
        let replaced = self.batches.insert(number, Batch { packed, elements, unsettled, id_seed });
        self.count = self.count + unsettled - replaced.map_or(0, |batch| batch.unsettled);
        Some(unsettled)
    }

    pub fn element(&self, place: Place) -> Option<&[u8]> {
        let batch = self.batches.get(&place.batch)?;
        Some(&batch.packed[batch.elements[place.index].clone()?])
    }

    /// `None` if it is not held, and the reason if it cannot be read.
    pub fn envelope(&self, place: Place) -> Option<Result<Envelope, &'static str>> {
        let batch = self.batches.get(&place.batch)?;
        let plain_id = MessageId::new(0, batch.id_seed.wrapping_add(place.index as u128));
        Some(Envelope::decode(batch.packed.slice(batch.elements[place.index].clone()?), plain_id))
    }

    /// Lets go of a message. Returns true if it was the last of its batch.
    pub fn remove(&mut self, place: Place) -> bool {
        let Some(batch) = self.batches.get_mut(&place.batch) else { return false };
        if batch.elements[place.index].take().is_some() {
            batch.unsettled -= 1;
            self.count -= 1;
        }
        batch.unsettled == 0 && self.batches.remove(&place.batch).is_some()
    }

    pub fn places(&self) -> impl Iterator<Item = Place> {
        self.batches.iter().flat_map(|(&batch, Batch { elements, .. })| {
            (0..elements.len())
                .filter(|&index| elements[index].is_some())
                .map(move |index| Place { batch, index })
        })
    }

    /// A list of each batch's number and then a bitmap of its unsettled messages.
    pub fn manifest(&self) -> Vec<u8> {
        let byte = |eight: &[Option<_>]| {
            eight.iter().rev().fold(0, |byte, open| byte << 1 | u8::from(open.is_some()))
        };
        let mut manifest = List::default();
        for (&number, batch) in &self.batches {
            manifest.int(number).bytes(batch.elements.chunks(8).map(byte).collect::<Vec<_>>());
        }
        manifest.encode()
    }

    /// Adds a batch of which only the messages in `bitmap` are unsettled.
    pub fn restore(&mut self, batch: u64, packed: Bytes, bitmap: &[u8]) -> Option<()> {
        for index in 0..self.add(batch, packed)? {
            if bitmap.get(index / 8)? >> (index % 8) & 1 == 0 {
                self.remove(Place { batch, index });
            }
        }
        Some(())
    }
}

pub fn read_manifest(mut manifest: &[u8]) -> Option<Vec<(u64, &[u8])>> {
    let input = &mut manifest;
    (0..take_list_len(input)? / 2).map(|_| take_int(input).zip(take_bytes(input))).collect()
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    fn packed(batch: usize, length: usize) -> Bytes {
        let mut list = List::default();
        (0..length).for_each(|index| _ = list.bytes(format!("{batch}/{index}")));
        list.encode().into()
    }

    #[test]
    fn a_batch_that_is_added_twice_counts_once() {
        let mut holdings = Holdings::new("token".into());
        (0..2).for_each(|_| _ = holdings.add(1, packed(1, 3)));
        assert_eq!(holdings.count(), 3);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_manifest_rebuilds_exactly_the_unsettled_messages(batches in vec(vec(any::<bool>(), 1..40), 0..5)) {
            let (mut live, mut expected) = (Holdings::new("token".into()), Vec::new());
            for (number, settled) in batches.iter().enumerate() {
                live.add(number as u64, packed(number, settled.len()));
                for (index, &settled) in settled.iter().enumerate() {
                    let place = Place { batch: number as u64, index };
                    if settled { live.remove(place); } else { expected.push(live.envelope(place)) }
                }
            }
            let mut rebuilt = Holdings::new("token".into());
            for (number, bitmap) in read_manifest(&live.manifest()).unwrap() {
                rebuilt.restore(number, packed(number as usize, batches[number as usize].len()), bitmap).unwrap();
            }
            prop_assert_eq!(rebuilt.count(), expected.len());
            prop_assert_eq!(rebuilt.places().map(|place| rebuilt.envelope(place)).collect::<Vec<_>>(), expected);
        }
    }
}
