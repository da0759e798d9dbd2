//! The private parsers, as `tests/fuzz` drives them. It is not a stable interface.

use crate::{connection, queue};

/// A parser, with what must be true of it whatever it is given.
pub struct Target {
    /// What it parses.
    pub name: &'static str,
    /// Panics if the parser mishandles this input.
    pub check: fn(&[u8]),
    /// Good inputs, for a fuzzer to start from.
    pub seeds: &'static [&'static [u8]],
}

/// Every target that needs no server.
pub const TARGETS: &[Target] = &[
    connection::fuzz::URL,
    connection::fuzz::PROTOCOL,
    connection::fuzz::SLOTS,
    queue::fuzz::ENVELOPE,
    queue::fuzz::MANIFEST,
    queue::fuzz::JSON,
];

#[test]
fn every_parser_bears_its_seeds_cut_at_any_length() {
    for Target { check, seeds, .. } in TARGETS {
        seeds.iter().for_each(|seed| (0..=seed.len()).for_each(|length| check(&seed[..length])));
    }
}
