//! The checker's rules for locks that several may hold, on histories small enough to read.

use std::time::Duration;

use redkit_torture::check::{Promise, check};
use redkit_torture::history::{History, Hold, Span};

/// Each hold of a lock of capacity 3 is its weight, its fence, and the seconds from and until which it is held.
fn broken_by(holds: &[(u32, u64, u64, u64)]) -> Vec<Promise> {
    let hold = |&(weight, fence, from, until)| Hold {
        name: "lock",
        weight,
        capacity: 3,
        fence,
        label: None,
        acquire: Span { from: Duration::ZERO, to: Duration::from_secs(from) },
        held_until: Some(Duration::from_secs(until)),
    };
    let history = History { holds: holds.iter().map(hold).collect(), ..History::default() };
    check(&history).iter().map(|violation| violation.promise).collect()
}

#[test]
fn holders_may_fill_the_capacity_but_not_exceed_it() {
    assert_eq!(broken_by(&[(1, 1, 1, 9), (1, 2, 2, 4), (1, 3, 3, 9), (1, 4, 5, 9)]), []);
    assert_eq!(broken_by(&[(1, 1, 1, 9), (1, 2, 2, 6), (1, 3, 3, 9), (1, 4, 5, 9)]), [Promise::Exclusion]);
    assert_eq!(broken_by(&[(1, 1, 1, 3), (3, 2, 2, 4)]), [Promise::Exclusion]);
}

#[test]
fn those_who_share_may_hear_in_any_order_but_one_who_excludes_has_a_larger_fence() {
    assert_eq!(broken_by(&[(1, 2, 1, 3), (1, 1, 2, 3), (3, 3, 4, 5)]), []);
    assert_eq!(broken_by(&[(1, 3, 1, 3), (1, 1, 2, 3), (3, 2, 4, 5)]), [Promise::FencesGrow]);
}
