//! The part of MessagePack that the server's Lua speaks: integers, lists, and strings of any bytes.

use rmp::{decode, encode};

const INFALLIBLE: &str = "writing to a vector cannot fail";

pub fn put_int(out: &mut Vec<u8>, number: u64) {
    encode::write_uint(out, number).expect(INFALLIBLE);
}

pub fn put_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    encode::write_str_len(out, bytes.len() as u32).expect(INFALLIBLE);
    out.extend_from_slice(bytes);
}

pub fn put_list_len(out: &mut Vec<u8>, length: usize) {
    encode::write_array_len(out, length as u32).expect(INFALLIBLE);
}

pub fn take_int(input: &mut &[u8]) -> Option<u64> {
    decode::read_int(input).ok()
}

pub fn take_bytes<'a>(input: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = decode::read_str_len(input).ok()?;
    input.split_off(..length as usize)
}

pub fn take_text(input: &mut &[u8]) -> Option<String> {
    Some(str::from_utf8(take_bytes(input)?).ok()?.into())
}

pub fn take_list_len(input: &mut &[u8]) -> Option<usize> {
    decode::read_array_len(input).ok().map(|length| length as usize)
}

/// A list on its way to a script, which gets it as a table.
#[derive(Default)]
pub struct List {
    length: usize,
    items: Vec<u8>,
}

impl List {
    pub fn int(&mut self, number: u64) -> &mut Self {
        self.length += 1;
        put_int(&mut self.items, number);
        self
    }

    pub fn bytes(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        self.length += 1;
        put_bytes(&mut self.items, bytes.as_ref());
        self
    }

    pub fn list(&mut self, list: &Self) -> &mut Self {
        self.length += 1;
        put_list_len(&mut self.items, list.length);
        self.items.extend_from_slice(&list.items);
        self
    }

    /// Declares a key among `keys`, and adds its place there, counted from 1. No key is 0.
    pub fn key(&mut self, keys: &mut Vec<String>, key: Option<String>) -> &mut Self {
        let declared = key.is_some();
        keys.extend(key);
        self.int(if declared { keys.len() as u64 } else { 0 })
    }

    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    pub fn encode(&self) -> Vec<u8> {
        let mut out = Vec::with_capacity(self.items.len() + 5);
        put_list_len(&mut out, self.length);
        out.extend_from_slice(&self.items);
        out
    }
}

impl<'a> FromIterator<&'a [u8]> for List {
    fn from_iter<I: IntoIterator<Item = &'a [u8]>>(strings: I) -> Self {
        let mut list = Self::default();
        strings.into_iter().for_each(|string| _ = list.bytes(string));
        list
    }
}
