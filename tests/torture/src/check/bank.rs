//! A failover may lose a recent commit, but only whole, and not if it sent a message.

use super::{Findings, Promise};
use crate::history::{History, Outcome, Remains};
use crate::workload::bank::{ACCOUNTS, OPENING_BALANCE};

pub(super) fn check(history: &History, found: &mut Findings) {
    for (at, balances) in &history.audits {
        if balances.iter().sum::<i64>() != ACCOUNTS as i64 * OPENING_BALANCE {
            found.add(Promise::Isolation, format!("an audit at {at:?} returned on {balances:?}"));
        }
    }
    let (Remains { balances, ledger, paid, .. }, mut expected) =
        (&history.remains, [OPENING_BALANCE; ACCOUNTS]);
    for transfer in &history.transfers {
        let [commits, payments] =
            [ledger, paid].map(|counts| counts.get(&transfer.number).copied().unwrap_or(0));
        let allowed = match transfer.outcome {
            Outcome::Refused => 0..=0,
            Outcome::Done if transfer.has_receipt || !history.meets_failover(transfer.span) => 1..=1,
            _ => 0..=1,
        };
        if !allowed.contains(&commits) || payments != commits * i64::from(transfer.has_receipt) {
            found.add(
                Promise::CommitOnce,
                format!("{transfer:?} has {commits} commits and {payments} payments"),
            );
        }
        expected[transfer.from] -= commits * transfer.amount;
        expected[transfer.to] += commits * transfer.amount;
    }
    if !history.transfers.is_empty() && (*balances != expected || balances.iter().any(|&balance| balance < 0))
    {
        found.add(
            Promise::Isolation,
            format!("the balances are {balances:?}, and the ledger gives {expected:?}"),
        );
    }
}
