//! A Bloom filter in a plain string, which needs no server module.

mod shape;

use std::sync::Arc;
use std::time::Duration;

use shape::Shape;

use crate::connection::{Durability, Keeps, Slot, script};
use crate::{Arg, Client, Command, Error, Reply, Result};

script!(ADD = "add.lua");

/// Bits to a request, which keeps each to a millisecond, and under the arguments that hosted servers allow.
const SLICE_BITS: usize = 1200;

/// A set that can say only "no" or "probably". It never says no to an item that was added.
#[derive(Clone, Debug)]
pub struct Bloom(Arc<Spec>);

#[derive(Debug)]
struct Spec {
    client: Client,
    name: String,
    key: String,
    slot: Slot,
    shape: Shape,
}

impl Client {
    /// The Bloom filter of this name. With `capacity` items in it, it wrongly says yes to `error_rate` of
    /// the others. All who use it must agree on both.
    pub fn bloom(&self, name: &str, capacity: usize, error_rate: f64) -> Result<Bloom> {
        let keys = self.namespace().family("bloom", "a Bloom filter's name", name)?;
        let (key, shape) = (keys.member(b"")?, Shape::new(capacity, error_rate)?);
        let slot = Slot::of(key.as_bytes());
        Ok(Bloom(Arc::new(Spec { client: self.clone(), name: keys.name().into(), key, slot, shape })))
    }
}

impl Bloom {
    /// Adds an item. Returns true if it was certainly new.
    pub async fn add(&self, item: impl Arg) -> Result<bool> {
        Ok(self.add_many([item]).await? == 1)
    }

    /// Adds items, in slices that do not stall the server. Returns how many were certainly new.
    pub async fn add_many(&self, items: impl IntoIterator<Item = impl Arg>) -> Result<u64> {
        self.add_all(Command::default().values(items)).await
    }

    /// False if the item was never added. True if it was, or now and then if not.
    pub async fn contains(&self, item: impl Arg) -> Result<bool> {
        Ok(self.contains_many([item]).await?[0])
    }

    /// [`Bloom::contains`] for each item.
    pub async fn contains_many(&self, items: impl IntoIterator<Item = impl Arg>) -> Result<Vec<bool>> {
        self.contains_all(Command::default().values(items)).await
    }

    /// Deletes the filter, whatever its shape.
    pub async fn clear(&self) -> Result<()> {
        // Sent once, as a repeat could delete what has been added since.
        let deleted = self.0.client.call(Command::new("DEL").arg(&self.0.key)).await;
        deleted.map(drop).map_err(|error| error.during("clear Bloom filter", &self.0.name))
    }

    fn slice_length(&self) -> usize {
        SLICE_BITS / self.0.shape.hashes as usize
    }

    fn disagreement(&self, header: [u32; 4]) -> Error {
        let [stored, ours] = [Shape::from_header(header), self.0.shape].map(|shape| {
            format!("a capacity of {} and an error rate of {}", shape.capacity, shape.error_rate)
        });
        Error::invalid(format!("it was made with {stored}, not {ours}; use those, or clear it"))
    }

    pub(crate) async fn add_all(&self, items: Command) -> Result<u64> {
        let Spec { client, name, key, slot, shape } = &*self.0;
        let header = shape.header().map(u32::to_be_bytes).concat();
        let adding = async {
            let (session, items, mut new) = (client.session()?, items.args().collect::<Vec<_>>(), 0);
            for slice in items.chunks(self.slice_length()) {
                session.calls.refuse_eviction(*slot, Keeps::LastingKeys).await?;
                let offsets =
                    slice.iter().flat_map(|item| shape.offsets(item)).fold(Command::default(), Command::int);
                let invoke = || {
                    ADD.keys([key])
                        .arg(&header)
                        .int(shape.hashes)
                        .then_args(&offsets)
                        .kept_by(Durability::Replicas)
                };
                let reply = session.calls.run_idempotent(*slot, Duration::MAX, invoke).await?.value;
                if let Some(mut stored) = reply.as_bytes().cloned() {
                    return Err(self
                        .disagreement([(); 4].map(|()| bytes::Buf::try_get_u32(&mut stored).unwrap_or(0))));
                }
                new += reply.parse(Reply::as_count)?;
            }
            Ok(new)
        };
        adding.await.map_err(|error| error.during("add to Bloom filter", name))
    }

    pub(crate) async fn contains_all(&self, items: Command) -> Result<Vec<bool>> {
        self.test(&items.args().collect::<Vec<_>>(), false).await
    }

    /// `if_absent` is the answer of a filter that has no key.
    pub(crate) async fn test(&self, items: &[&[u8]], if_absent: bool) -> Result<Vec<bool>> {
        let Spec { client, name, key, slot, shape } = &*self.0;
        let testing = async {
            let (session, mut answers) = (client.session()?, Vec::with_capacity(items.len()));
            for slice in items.chunks(self.slice_length()) {
                session.calls.refuse_eviction(*slot, Keeps::LastingKeys).await?;
                let header = (0..4).map(|word| ("u32", word * 32));
                let bits = slice.iter().flat_map(|item| shape.offsets(item)).map(|offset| ("u1", offset));
                let read =
                    header.chain(bits).fold(Command::new("BITFIELD_RO").arg(key), |read, (width, offset)| {
                        read.arg("GET").arg(width).int(offset)
                    });
                let reply = session.calls.query(*slot, &read).await?;
                let whole = |(_, bits): &(_, &[Reply])| bits.len() == slice.len() * shape.hashes as usize;
                let (header, bits) =
                    reply.parse(|_| reply.as_array()?.split_first_chunk::<4>().filter(whole))?;
                let header = header.each_ref().map(|word| word.as_count().unwrap_or(0) as u32);
                if header != [0; 4] && header != shape.header() {
                    return Err(self.disagreement(header));
                }
                let all_set = |own: &[Reply]| own.iter().all(|bit| *bit == Reply::Int(1));
                let answer = |own| if header == [0; 4] { if_absent } else { all_set(own) };
                answers.extend(bits.chunks(shape.hashes as usize).map(answer));
            }
            Ok(answers)
        };
        testing.await.map_err(|error| error.during("look in Bloom filter", name))
    }
}
