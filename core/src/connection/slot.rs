use std::sync::LazyLock;

/// The Redis Cluster hash slot of a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Slot(u16);

/// The part of a key between its first `{` and the next `}`, unless that is empty.
pub fn hash_tag(key: &[u8]) -> Option<&[u8]> {
    let rest = &key[memchr::memchr(b'{', key)? + 1..];
    Some(&rest[..memchr::memchr(b'}', rest)?]).filter(|tag| !tag.is_empty())
}

impl Slot {
    /// For requests that name no key.
    pub const ANY: Self = Self(0);

    pub(super) const COUNT: usize = 16384;

    pub fn of(key: &[u8]) -> Self {
        Self(crc16::State::<crc16::XMODEM>::calculate(hash_tag(key).unwrap_or(key)) % Self::COUNT as u16)
    }

    pub(super) fn at(number: u64) -> Option<Self> {
        (number < Self::COUNT as u64).then_some(Self(number as u16))
    }

    pub(super) fn index(self) -> usize {
        self.0.into()
    }

    /// The slot that is `steps` out of `whole` further round.
    pub fn step(self, steps: usize, whole: usize) -> Self {
        Self(((self.index() + steps * Self::COUNT / whole) % Self::COUNT) as u16)
    }

    /// The smallest number whose decimal digits hash to this slot.
    pub fn smallest_number(self) -> u32 {
        /// Every slot has one below this.
        const BOUND: u32 = 110_000;
        static SMALLEST: LazyLock<Vec<u32>> = LazyLock::new(|| {
            let (mut smallest, mut digits) = (vec![0; Slot::COUNT], itoa::Buffer::new());
            (0..BOUND)
                .rev()
                .for_each(|number| smallest[Slot::of(digits.format(number).as_bytes()).index()] = number);
            smallest
        });
        SMALLEST[self.index()]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_slot_has_a_number() {
        for slot in (0..Slot::COUNT as u16).map(Slot) {
            assert_eq!(Slot::of(slot.smallest_number().to_string().as_bytes()), slot);
        }
    }
}
