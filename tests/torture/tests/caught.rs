//! The checker can fail. Each test breaks one safeguard from outside, and expects to hear of that promise.

use std::time::Duration;

use redkit_torture::Fault::*;
use redkit_torture::check::Promise::{self, *};
use redkit_torture::{Fault, Plan, Program, Work, run};

/// A fault has to meet the right moment, so a short run can miss.
const RUNS: u64 = 40;

fn plan(driver: &str, work: Work, faults: &[Fault]) -> Plan {
    let program = Program {
        name: driver.into(),
        command: vec![env!("CARGO_BIN_EXE_redkit-torture").into(), driver.into()],
    };
    let whole = Plan::new(0, "single", Duration::from_secs(1), vec![program; 3]);
    Plan { work: vec![work], faults: faults.into(), patience: Duration::from_secs(4), ..whole }
}

fn rewritten(from: &'static str, to: &'static str, work: Work, faults: &[Fault]) -> Plan {
    Plan { rewrite: Some((from, to)), ..plan("driver", work, faults) }
}

#[track_caller]
fn assert_caught(promise: Promise, plan: Plan) {
    let caught = (1..=RUNS).any(|seed| {
        let report = run(Plan { seed, ..plan.clone() });
        println!("{report}");
        report.violations.iter().any(|violation| violation.promise == promise)
    });
    assert!(caught, "{RUNS} runs showed no violation of {promise:?}");
}

#[test]
fn a_plain_setnx_lock_has_two_holders() {
    assert_caught(Exclusion, plan("naive-driver", Work::Mutexes, &[FreezeClient]));
}

#[test]
fn a_plain_blpop_consumer_loses_messages() {
    assert_caught(NoLoss, plan("naive-driver", Work::Ordered, &[LoseReply]));
}

#[test]
fn a_client_that_resends_commands_runs_them_twice() {
    assert_caught(CommandOnce, plan("naive-driver", Work::Counters, &[LoseReply]));
}

#[test]
fn a_renewal_that_only_says_yes_lets_two_in() {
    let check = "not record then\n  return 0";
    assert_caught(Exclusion, rewritten(check, "true then return 1", Work::Mutexes, &[]));
}

#[test]
fn a_semaphore_that_ignores_weights_lets_too_many_in() {
    assert_caught(
        Exclusion,
        rewritten("used + weight <= capacity", "used < capacity", Work::SharedLocks, &[]),
    );
}

#[test]
fn fences_that_wrap_around_go_back() {
    assert_caught(FencesGrow, rewritten("    return micros\n", "return micros%9+1\n", Work::Mutexes, &[]));
}

#[test]
fn a_line_that_is_served_from_the_back_is_unfair() {
    let (from, to) = ("redis.call('ZRANGE', line, '0', '0')", "redis.call('ZRANGE', line, -1, -1)");
    assert_caught(ArrivalOrder, rewritten(from, to, Work::Mutexes, &[]));
}

#[test]
fn a_commit_that_does_not_check_the_lock_lands_after_a_later_holders() {
    let check = "not holds_lock(KEYS[lock[3]], lock[1], lock[2])";
    assert_caught(GuardedCommit, rewritten(check, "false", Work::Mutexes, &[LateRequest]));
}

#[test]
fn a_send_without_its_receipt_is_doubled_by_a_lost_reply() {
    let receipt = "redis.call('GET', receipt) or '0 '";
    assert_caught(NoCopy, rewritten(receipt, "'0 '", Work::Bulk, &[LoseReply]));
}

#[test]
fn messages_that_join_at_the_head_come_out_of_order() {
    assert_caught(SendOrder, rewritten("'RPUSH', ready, ARGV", "'LPUSH', ready, ARGV", Work::Ordered, &[]));
}

#[test]
fn groups_that_are_not_linked_run_side_by_side() {
    let last = "redis.call('HGET', groups, '$' .. group)";
    assert_caught(GroupOrder, rewritten(last, "false", Work::Groups, &[]));
}

#[test]
fn a_dead_consumer_that_nobody_looks_for_keeps_its_messages() {
    let look = "ignore_expired == '0' and find_expired()";
    assert_caught(Drain, rewritten(look, "false", Work::Bulk, &[KillClient]));
}

#[test]
fn a_receipt_that_never_expires_is_left_behind() {
    assert_caught(NoKeysLeft, rewritten(", 'PX', memory)", ")", Work::Ordered, &[]));
}

#[test]
fn transactions_without_watch_make_and_lose_money() {
    assert_caught(Isolation, rewritten("\nWATCH\r", "\nTOUCH\r", Work::Bank, &[]));
}

#[test]
fn a_commit_that_leaves_out_the_ack_pays_twice() {
    assert_caught(CommitOnce, rewritten("acked.ack(message[3])", "", Work::Bank, &[LoseReply, LateRequest]));
}

#[test]
fn clients_that_wait_for_no_replica_lose_messages_in_a_split() {
    let whole = plan("driver", Work::Ordered, &[SplitBrain]);
    assert_caught(NoLoss, Plan { topology: "sentinel".into(), replicas: Some(0), ..whole });
}
