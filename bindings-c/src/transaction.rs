use std::mem::MaybeUninit;

use redkit::seam::{self, Owner, Transaction, op};

use crate::client::redkit_client;
use crate::error::{Result, free, guarded, redkit_code};
use crate::input::{given, output, redkit_args, redkit_options};
use crate::lock::redkit_guard;
use crate::message::redkit_message;
use crate::queue::{redkit_outgoing, redkit_queue};
use crate::reply::{own, redkit_reply};
use crate::run::Runner;

/// Read, write and conclude, over and over, until concluding says that it is done.
pub struct redkit_transaction {
    attempts: Transaction,
    runner: Runner,
}

fn start(owner: Owner<'_>, runner: &Runner, options: redkit_options) -> Result<Box<redkit_transaction>> {
    Ok(Box::new(redkit_transaction {
        attempts: seam::transaction(owner, options.settings()?)?,
        runner: runner.clone(),
    }))
}

/// A transaction that commits if nothing that it read has changed.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_client_transaction(
    client: Option<&redkit_client>,
    options: redkit_options,
    out: Option<&mut MaybeUninit<Box<redkit_transaction>>>,
) -> redkit_code {
    guarded(|| {
        given("client", client)
            .and_then(|it| output(out, || start(Owner::Client(&it.client), &it.runner, options)))
    })
}

/// One that also commits only while the lock is held.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_guard_transaction(
    guard: Option<&redkit_guard>,
    options: redkit_options,
    out: Option<&mut MaybeUninit<Box<redkit_transaction>>>,
) -> redkit_code {
    guarded(|| {
        given("guard", guard)
            .and_then(|it| output(out, || start(Owner::Guard(&it.guard), &it.runner, options)))
    })
}

/// One that also acks the message in its commit, so that its writes apply once.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_message_transaction(
    message: Option<&redkit_message>,
    options: redkit_options,
    out: Option<&mut MaybeUninit<Box<redkit_transaction>>>,
) -> redkit_code {
    guarded(|| {
        given("message", message)
            .and_then(|it| output(out, || start(Owner::Message(&it.message), &it.runner, options)))
    })
}

/// Watches a command's keys and runs it.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_transaction_read(
    transaction: Option<&redkit_transaction>,
    command: redkit_args,
    out: Option<&mut MaybeUninit<Box<redkit_reply>>>,
) -> redkit_code {
    guarded(|| {
        let redkit_transaction { attempts, runner } = given("transaction", transaction)?;
        output(out, || Ok(own(runner.value(op::read(attempts, command.read()?), None)?)))
    })
}

/// Adds a command to the commit.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_transaction_write(
    transaction: Option<&redkit_transaction>,
    command: redkit_args,
) -> redkit_code {
    guarded(|| Ok(given("transaction", transaction)?.attempts.write(command.read()?)?))
}

/// Adds a message that is sent if, and only if, the transaction commits.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_transaction_send(
    transaction: Option<&redkit_transaction>,
    queue: Option<&redkit_queue>,
    message: Option<&redkit_outgoing>,
) -> redkit_code {
    guarded(|| {
        Ok(given("transaction", transaction)?
            .attempts
            .send(&given("queue", queue)?.queue, given("message", message)?.read()?)?)
    })
}

/// Commits if your code `succeeded`, and otherwise checks that it failed on reads that were true together.
/// It writes true if that outcome stands, and false if your code must run again.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_transaction_conclude(
    transaction: Option<&redkit_transaction>,
    succeeded: bool,
    out: Option<&mut MaybeUninit<bool>>,
) -> redkit_code {
    guarded(|| {
        let redkit_transaction { attempts, runner } = given("transaction", transaction)?;
        output(out, || runner.value(op::conclude(attempts, succeeded), None))
    })
}

/// One that has not been concluded applies nothing.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_transaction_free(transaction: Option<Box<redkit_transaction>>) {
    free(transaction);
}
