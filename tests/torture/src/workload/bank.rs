//! Transactions that move money between accounts, and others that read them all.

use std::collections::HashMap;
use std::time::Duration;

use redkit::{Commands, Result};

use super::actor::{Actor, outcome_of};
use super::queues::{Backlog, RECEIPTS, body_of};
use super::{Cast, consumers};
use crate::history::{Outcome, Sending, Transfer};
use crate::run::{Phase, Run};

pub const ACCOUNTS: usize = 5;
pub const OPENING_BALANCE: i64 = 100;
const LEDGER: &str = "{g}:data:ledger";
const PAID: &str = "{g}:data:paid";

fn account(index: usize) -> String {
    format!("{{g}}:data:{index}")
}

/// The write that commits with a receipt's ack.
pub fn payment(number: usize) -> String {
    format!("HINCRBY,{PAID},{number},1")
}

pub async fn open_accounts(run: &Run) -> Result<()> {
    run.observer.mset((0..ACCOUNTS).map(|index| (account(index), OPENING_BALANCE))).await
}

pub fn start(mut actors: Vec<Actor>, cast: &mut Cast) {
    for actor in &mut actors {
        actor.expect_progress("transfers");
        let mut actor = actor.fork();
        cast.callers.spawn(async move {
            while actor.run.is_before(Phase::Draining) {
                actor.think(50).await;
                if actor.one_in(4) { audit(&mut actor).await } else { transfer(&mut actor).await }
            }
        });
    }
    consumers::start(&RECEIPTS, actors, &Backlog::default(), cast);
}

async fn audit(actor: &mut Actor) {
    let (accounts, mut balances) = ((0..ACCOUNTS).map(account).collect::<Vec<_>>(), Vec::new());
    let mut talk = actor.open_at_risk(&format!("transact {}", accounts.join(" ")));
    let note = |values| {
        balances = values;
        String::new()
    };
    if talk.transact(note).await.is_ok() {
        actor.run.history().audits.push((actor.run.now(), balances));
    }
}

async fn transfer(actor: &mut Actor) {
    let (run, from) = (actor.run.clone(), actor.random.usize(..ACCOUNTS));
    let to = (from + actor.random.usize(1..ACCOUNTS)) % ACCOUNTS;
    let (number, amount, has_receipt) =
        (run.new_numbers(1).start, actor.random.i64(1..30), actor.random.bool());
    let (payer, payee, mut wrote) = (account(from), account(to), false);
    let receipt =
        if has_receipt { format!("send,{},{}", RECEIPTS.name, body_of(number)) } else { String::new() };

    let began = run.now();
    let mut talk = actor.open_at_risk(&format!("transact {payer} {payee}"));
    let pay = |balances: Vec<i64>| {
        let (left, gained) = (balances[0] - amount, balances[1] + amount);
        wrote = left >= 0;
        let writes = format!("SET,{payer},{left} SET,{payee},{gained} HINCRBY,{LEDGER},{number},1 {receipt}");
        if wrote { writes } else { String::new() }
    };
    let result = talk.transact(pay).await;
    let (span, outcome) = (run.since(began), if wrote { outcome_of(&result) } else { Outcome::Refused });
    if outcome == Outcome::Done {
        actor.progressed("transfers", began);
    }
    let mut history = run.history();
    history.transfers.push(Transfer { number, from, to, amount, has_receipt, span, outcome });
    if has_receipt {
        let (queue, numbers) = (RECEIPTS.name, number..number + 1);
        history.sendings.push(Sending { queue, numbers, group: None, delay: Duration::ZERO, span, outcome });
    }
}

async fn read_counts(run: &Run, key: &str) -> Result<HashMap<usize, i64>> {
    run.observer
        .hgetall(key)
        .await?
        .iter()
        .map(|(number, count)| Ok((number.parse()?, count.parse()?)))
        .collect()
}

pub async fn read_books(run: &Run) -> Result<()> {
    let balances = run.observer.mget((0..ACCOUNTS).map(account)).await?;
    let balances = balances.iter().flatten().map(|balance| balance.parse()).collect::<Result<_>>()?;
    let (ledger, paid) = (read_counts(run, LEDGER).await?, read_counts(run, PAID).await?);
    let remains = &mut run.history().remains;
    (remains.balances, remains.ledger, remains.paid) = (balances, ledger, paid);
    Ok(())
}
