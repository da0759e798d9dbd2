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

    /// The smallest number whose decimal digits hash to this slot.
    pub fn smallest_number(self) -> u32 {
        let mut digits = itoa::Buffer::new();
        (0..u32::MAX)
            .find(|&number| Self::of(digits.format(number).as_bytes()) == self)
            .expect("every slot has one")
    }
}
