//! A failover may lose recent commands. Nothing may run one twice.

use super::{Findings, Promise};
use crate::history::{Counter, History};

pub(super) fn check(history: &History, found: &mut Findings) {
    for Counter { key, step, span, replies, unknown, stored } in &history.counters {
        let may_lose = history.meets_failover(*span);
        let fits = |value: i64, least: i64, most: i64| {
            value % step == 0 && (if may_lose { 0 } else { least }..=most).contains(&(value / step))
        };
        let ran = replies.len() as i64;
        if let Some((reply, nth)) = replies.iter().zip(1..).find(|&(&reply, nth)| !fits(reply, nth, nth)) {
            found.add(
                Promise::CommandOnce,
                format!("addition {nth} of {step} to {key} in {span:?} gave {reply}"),
            );
        } else if !fits(*stored, ran, ran + unknown) {
            let detail = format!(
                "{key} is {stored} after {ran} additions of {step} and {unknown} unknown, in {span:?}"
            );
            found.add(Promise::CommandOnce, detail);
        }
    }
}
