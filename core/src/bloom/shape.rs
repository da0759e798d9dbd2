//! How large a filter is, and which of its bits an item has. Both are part of the stored format.

use std::f64::consts::LN_2;

use crate::{Error, Result, limits};

pub const HEADER_BITS: u64 = 128;
/// The most that a string can hold.
const MAX_BITS: u64 = (1 << 32) - HEADER_BITS;
/// In a smaller one, chance decides the error rate.
const MIN_BITS: u64 = 1024;
const MIN_ERROR_RATE: f64 = 1e-12;

#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub capacity: u32,
    pub error_rate: f32,
    pub bits: u32,
    pub hashes: u32,
}

impl Shape {
    pub fn new(capacity: usize, error_rate: f64) -> Result<Self> {
        limits::count("capacity", capacity, u32::MAX as usize)?;
        if !(MIN_ERROR_RATE..1.0).contains(&error_rate) {
            return Err(Error::invalid(format!(
                "error_rate must be from 1e-12 to below 1, not {error_rate}"
            )));
        }
        let hashes = (-error_rate.ln() / LN_2).round().max(1.0);
        let bits = (-hashes * capacity as f64 / (-error_rate.powf(1.0 / hashes)).ln_1p()) as u64;
        // Keeps the first twelve binary digits, so that platforms' last digits of a logarithm do not matter.
        let bits = bits.max(MIN_BITS).next_multiple_of(1 << bits.max(1 << 12).ilog2().saturating_sub(11));
        if bits > MAX_BITS {
            let megabytes = bits >> 23;
            return Err(Error::invalid(format!(
                "the filter would take {megabytes} MB, and a key holds at most 512"
            )));
        }
        Ok(Self {
            capacity: capacity as u32,
            error_rate: error_rate as f32,
            bits: bits as u32,
            hashes: hashes as u32,
        })
    }

    pub fn header(self) -> [u32; 4] {
        [self.bits, self.hashes, self.capacity, self.error_rate.to_bits()]
    }

    pub fn from_header([bits, hashes, capacity, error_rate]: [u32; 4]) -> Self {
        Self { capacity, error_rate: f32::from_bits(error_rate), bits, hashes }
    }

    /// Each bit has a hash of its own, as two hashes combined fall short of very low error rates.
    pub fn offsets(self, item: &[u8]) -> impl Iterator<Item = u64> {
        let digest = xxhash_rust::xxh3::xxh3_128(item).to_be_bytes();
        (0..self.hashes).map(move |seed| {
            HEADER_BITS + xxhash_rust::xxh3::xxh3_64_with_seed(&digest, seed.into()) % u64::from(self.bits)
        })
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn at_capacity_the_error_rate_is_about_as_stated() {
        for (capacity, error_rate) in [(5000, 0.5), (3000, 0.1), (10_000, 0.01), (2000, 0.002)] {
            let (shape, item) =
                (Shape::new(capacity, error_rate).unwrap(), |n: usize| n.to_string().into_bytes());
            let set: HashSet<_> =
                (0..capacity).flat_map(|n| shape.offsets(&item(n)).collect::<Vec<_>>()).collect();
            let trials = (200.0 / error_rate) as usize;
            let is_false = |&n: &usize| shape.offsets(&item(capacity + n)).all(|bit| set.contains(&bit));
            let found = (0..trials).filter(is_false).count();
            assert!((150..250).contains(&found), "{found} in {trials} at {error_rate}");
        }
    }

    /// These are where users' items are.
    #[test]
    fn shapes_and_offsets_stay_as_they_are() {
        let shape = Shape::new(1_000_000, 0.01).unwrap();
        assert_eq!((shape.bits, shape.hashes), (9_596_928, 7));
        assert_eq!(shape.offsets(b"42").take(2).collect::<Vec<_>>(), [6727663, 7440836]);
    }
}
