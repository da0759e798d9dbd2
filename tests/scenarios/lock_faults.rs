use ErrorKind::*;

use crate::support::*;

/// Appears in acquires and releases, and not in renewals.
const LINE: &str = ":line";

#[tokio::test]
async fn an_acquire_cancelled_as_its_grant_arrives_passes_the_lock_on() {
    let rig = Rig::warm().await;
    let lock = rig.proxied(LONG).await.lock("x").unwrap();
    let trap = rig.proxy.trap(LINE, Fault::DelayReply);
    tokio::select! {
        guard = lock.acquire() => panic!("{guard:?}"),
        () = sprung(&trap) => assert_eq!(rig.int("EXISTS x").await, 1),
    }
    trap.release();
    within(ms(2000), rig.client.lock("x").unwrap().acquire()).await.unwrap().release().await.unwrap();
}

#[tokio::test]
async fn waits_that_end_around_a_hand_off_never_strand_the_lock() {
    let rig = Rig::single().await;
    let (ours, theirs) = (rig.client.lock("x").unwrap(), rig.direct().lock("x").unwrap());
    for round in 0..200 {
        let guard = within(ms(2000), ours.acquire()).await.unwrap();
        let release = async {
            sleep(ms(round % 4)).await;
            guard.release().await.unwrap();
        };
        if round % 8 < 4 {
            drop(tokio::join!(timeout(ms(2), theirs.acquire()), release));
        } else {
            drop(tokio::join!(theirs.acquire_within(ms(2)), release));
        }
    }
}

#[tokio::test]
async fn a_cancelled_release_still_completes() {
    let rig = Rig::warm().await;
    let lock = rig.proxied(LONG).await.lock("x").unwrap();
    let never_polled = lock.acquire().await.unwrap();
    drop(never_polled.release());
    assert!(!never_polled.held());

    let guard = within(ms(5000), lock.acquire()).await.unwrap();
    let trap = rig.proxy.trap(LINE, Fault::Silence);
    tokio::select! {
        released = guard.release() => panic!("{released:?}"),
        () = sprung(&trap) => {}
    }
    within(ms(5000), until(async || rig.int("EXISTS x").await == 0)).await;
}

#[tokio::test]
async fn lost_replies_to_acquire_and_release_go_unnoticed() {
    let rig = Rig::warm().await;
    let lock = rig.proxied(ms(2000)).await.lock("x").unwrap();
    for fault in [Fault::LoseReply, Fault::Silence] {
        let trap = rig.proxy.trap(LINE, fault);
        let guard = lock.try_acquire().await.unwrap().expect("it must not find itself in the way");
        assert!(trap.has_sprung() && guard.held());

        let trap = rig.proxy.trap(LINE, fault);
        guard.release().await.unwrap();
        assert!(trap.has_sprung() && rig.int("EXISTS x").await == 0);
    }
}

#[tokio::test]
async fn a_grant_that_arrives_after_its_lease_has_ended_is_taken_afresh() {
    let rig = Rig::warm().await;
    let lock = rig.proxied(LONG).await.lock_with("x", LockOptions::default().lease(ms(1000))).unwrap();
    let trap = rig.proxy.trap(LINE, Fault::DelayReply);
    let let_it_through = async {
        sprung(&trap).await;
        until(async || rig.int("EXISTS x").await == 0).await;
        trap.release();
    };
    let guard = tokio::join!(lock.acquire(), let_it_through).0.unwrap();
    assert!(guard.held() && rig.int("EXISTS x").await == 1);
}

#[tokio::test]
async fn an_acquire_that_arrives_after_its_repeat_and_the_release_does_nothing() {
    let rig = Rig::warm().await;
    let lock = rig.proxied(LONG).await.lock("x").unwrap();
    let trap = rig.proxy.trap(LINE, Fault::DelayRequest);
    lock.acquire().await.unwrap().release().await.unwrap();
    trap.release();
    assert_eq!(rig.int("EXISTS x redkit:{x}:line").await, 0);
}

#[tokio::test]
async fn an_acquire_that_arrives_after_its_tombstone_has_gone_does_nothing() {
    let rig = Rig::warm().await;
    let lock = rig.proxied(ms(1000)).await.lock("x").unwrap();
    let trap = rig.proxy.trap(LINE, Fault::DelayRequest);
    lock.acquire().await.unwrap().release().await.unwrap();
    until(async || rig.keys("*").await.is_empty()).await;
    trap.release();
    assert_eq!(rig.keys("*").await, [""; 0]);
}

#[tokio::test]
async fn a_failed_renewal_is_tried_again() {
    let rig = Rig::warm().await;
    let lock = rig.proxied(LONG).await.lock_with("renewed", LockOptions::default().lease(ms(2400))).unwrap();
    let guard = lock.acquire().await.unwrap();
    for fault in [Fault::Silence, Fault::DelayRequest] {
        sprung(&rig.proxy.trap("renewed", fault)).await;
        sleep(ms(2500)).await;
        guard.check().unwrap();
    }
}

#[tokio::test]
async fn a_holder_that_is_cut_off_knows_before_a_rival_wins() {
    let rig = Rig::warm().await;
    let lock = rig.proxied(LONG).await.lock_with("x", LockOptions::default().lease(ms(1000))).unwrap();
    let guard = lock.acquire().await.unwrap();
    rig.proxy.cut(true);
    let rival = rig.client.lock("x").unwrap().acquire().await.unwrap();
    assert!(!guard.held() && rival.fence() > guard.fence());
    assert!(guard.ended().await);

    rig.proxy.cut(false);
    rival.release().await.unwrap();
    assert_fails(guard.release().await, LockLost, "ran out");
    sleep(ms(500)).await;
    assert_eq!(rig.int("EXISTS x").await, 0);
}

#[tokio::test]
async fn a_missed_wake_up_costs_one_heartbeat() {
    let rig = Rig::warm().await;
    let guard = rig.client.lock("x").unwrap().acquire().await.unwrap();
    let lock = rig.proxied(LONG).await.lock("x").unwrap();
    rig.proxy.drop_published_messages();
    let waiter = tokio::spawn(async move { lock.acquire().await });
    until(async || rig.call("PUBSUB CHANNELS").await != Reply::Array(vec![])).await;
    sleep(ms(100)).await;
    guard.release().await.unwrap();
    assert!(within(ms(2500), waiter).await.unwrap().unwrap().held());
}

#[tokio::test]
async fn fifty_dead_waiters_cost_the_next_live_one_a_few_seconds() {
    let rig = Rig::warm().await;
    let lock = rig.client.lock("x").unwrap();
    let guard = lock.acquire().await.unwrap();
    let doomed = rig.proxied(LONG).await.lock("x").unwrap();
    for _ in 0..50 {
        let doomed = doomed.clone();
        tokio::spawn(async move { doomed.acquire().await });
    }
    rig.await_waiters("x", 50).await;
    rig.proxy.cut(true);
    guard.release().await.unwrap();
    assert!(within(ms(6000), lock.acquire()).await.unwrap().held());
}

#[tokio::test]
async fn a_waiter_whose_server_dies_gets_unavailable() {
    let mut rig = Rig::single().await;
    let _guard = rig.client.lock("x").unwrap().acquire().await.unwrap();
    let lock = rig.proxied(ms(1000)).await.lock("x").unwrap();
    let waiter = tokio::spawn(async move { lock.acquire().await });
    rig.await_waiters("x", 1).await;
    rig.server().kill();
    assert_fails(within(ms(4000), waiter).await.unwrap(), Unavailable, "cannot reach");
}

#[tokio::test]
async fn a_release_during_an_outage_succeeds_and_completes_later() {
    let rig = Rig::warm().await;
    let guard = rig.proxied(ms(1000)).await.lock("x").unwrap().acquire().await.unwrap();
    rig.proxy.cut(true);
    guard.release().await.unwrap();
    assert_eq!(rig.int("EXISTS x").await, 1);
    rig.proxy.cut(false);
    within(ms(5000), until(async || rig.int("EXISTS x").await == 0)).await;
}
