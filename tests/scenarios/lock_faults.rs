use ErrorKind::*;

use crate::kinds::*;
use crate::support::*;

/// Appears in acquires and releases, and not in renewals.
const LINE: &str = ":line";

#[test]
fn an_acquire_cancelled_as_its_grant_arrives_passes_the_lock_on() {
    each_proxied(ALL, async |rig| {
        let lock = rig.lock(&rig.proxied(LONG).await, "x");
        let trap = rig.proxy.trap(LINE, Fault::DelayReply);
        tokio::select! {
            guard = lock.acquire() => panic!("{guard:?}"),
            held = async { sprung(&trap).await; rig.is_held("x").await } => assert!(held),
        }
        trap.release();
        within(ms(2000), rig.rival("x").acquire()).await.unwrap().release().await.unwrap();
    });
}

#[test]
fn waits_that_end_around_a_hand_off_never_strand_the_lock() {
    each_proxied(ALL, async |rig| {
        let (ours, theirs) = (rig.rival("x"), rig.lock(&rig.direct(), "x"));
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
    });
}

#[test]
fn a_cancelled_release_still_completes() {
    each_proxied(ALL, async |rig| {
        let lock = rig.lock(&rig.proxied(LONG).await, "x");
        let never_polled = lock.acquire().await.unwrap();
        drop(never_polled.release());
        assert!(!never_polled.held());

        let guard = within(ms(5000), lock.acquire()).await.unwrap();
        let trap = rig.proxy.trap(LINE, Fault::Silence);
        tokio::select! {
            released = guard.release() => panic!("{released:?}"),
            () = sprung(&trap) => {}
        }
        within(ms(5000), until(async || !rig.is_held("x").await)).await;
    });
}

#[test]
fn lost_replies_to_acquire_and_release_go_unnoticed() {
    each_proxied(ALL, async |rig| {
        let lock = rig.lock(&rig.proxied(ms(2000)).await, "x");
        for fault in [Fault::LoseReply, Fault::Silence] {
            let trap = rig.proxy.trap(LINE, fault);
            let guard = lock.try_acquire().await.unwrap().expect("it must not find itself in the way");
            assert!(trap.has_sprung() && guard.held());

            let trap = rig.proxy.trap(LINE, fault);
            guard.release().await.unwrap();
            assert!(trap.has_sprung() && !rig.is_held("x").await);
        }
    });
}

#[test]
fn a_grant_that_arrives_after_its_lease_has_ended_is_taken_afresh() {
    each_proxied(ALL, async |rig| {
        let lock = rig.leased(&rig.proxied(LONG).await, "x", ms(1000));
        let trap = rig.proxy.trap(LINE, Fault::DelayReply);
        let let_it_through = async {
            sprung(&trap).await;
            until(async || !rig.is_held("x").await).await;
            trap.release();
        };
        let guard = tokio::join!(lock.acquire(), let_it_through).0.unwrap();
        assert!(guard.held() && rig.is_held("x").await);
    });
}

#[test]
fn an_acquire_that_arrives_after_its_repeat_and_the_release_does_nothing() {
    each_proxied(ALL, async |rig| {
        let lock = rig.lock(&rig.proxied(LONG).await, "x");
        let trap = rig.proxy.trap(LINE, Fault::DelayRequest);
        lock.acquire().await.unwrap().release().await.unwrap();
        trap.release();
        assert!(!rig.is_held("x").await);
    });
}

#[test]
fn an_acquire_that_arrives_after_its_tombstone_has_gone_does_nothing() {
    each_proxied(ALL, async |rig| {
        let lock = rig.lock(&rig.proxied(ms(1000)).await, "x");
        let trap = rig.proxy.trap(LINE, Fault::DelayRequest);
        lock.acquire().await.unwrap().release().await.unwrap();
        until(async || rig.keys().await.is_empty()).await;
        trap.release();
        assert_eq!(rig.keys().await, []);
    });
}

#[test]
fn a_failed_renewal_is_tried_again() {
    each_proxied(ALL, async |rig| {
        let lock = rig.leased(&rig.proxied(LONG).await, "renewed", ms(2400));
        let guard = lock.acquire().await.unwrap();
        for fault in [Fault::Silence, Fault::DelayRequest] {
            sprung(&rig.proxy.trap("renewed", fault)).await;
            sleep(ms(2500)).await;
            guard.check().unwrap();
        }
    });
}

#[test]
fn a_holder_that_is_cut_off_knows_before_a_rival_wins() {
    each_proxied(ALL, async |rig| {
        let lock = rig.leased(&rig.proxied(LONG).await, "x", ms(1000));
        let guard = lock.acquire().await.unwrap();
        rig.proxy.cut(true);
        let rival = rig.rival("x").acquire().await.unwrap();
        assert!(!guard.held() && rival.fence() > guard.fence());
        assert!(guard.ended().await);

        rig.proxy.cut(false);
        rival.release().await.unwrap();
        assert_fails(guard.release().await, LockLost, "ran out");
        sleep(ms(500)).await;
        assert!(!rig.is_held("x").await);
    });
}

#[test]
fn a_missed_wake_up_costs_one_heartbeat() {
    each_apart(ALL, async |rig| {
        let guard = rig.rival("x").acquire().await.unwrap();
        let lock = rig.lock(&rig.proxied(LONG).await, "x");
        rig.proxy.drop_published_messages();
        let waiter = tokio::spawn(async move { lock.acquire().await });
        until(async || rig.server().ask("PUBSUB CHANNELS").contains("wake")).await;
        sleep(ms(100)).await;
        guard.release().await.unwrap();
        assert!(within(ms(2500), waiter).await.unwrap().unwrap().held());
    });
}

#[test]
fn fifty_dead_waiters_cost_the_next_live_one_a_few_seconds() {
    each_proxied(ALL, async |rig| {
        let lock = rig.rival("x");
        let guard = lock.acquire().await.unwrap();
        let doomed = rig.lock(&rig.proxied(LONG).await, "x");
        for _ in 0..50 {
            let doomed = doomed.clone();
            tokio::spawn(async move { doomed.acquire().await });
        }
        rig.await_waiters("x", 50).await;
        rig.proxy.cut(true);
        guard.release().await.unwrap();
        assert!(within(ms(6000), lock.acquire()).await.unwrap().held());
    });
}

#[test]
fn a_waiter_whose_server_dies_gets_unavailable() {
    each_apart(ALL, async |rig| {
        let _guard = rig.rival("x").acquire().await.unwrap();
        let client = rig.proxied(ms(1000)).await;
        let lock = rig.lock(&client, "x");
        let waiter = tokio::spawn(async move { lock.acquire().await });
        rig.await_waiters("x", 1).await;
        rig.deployment.servers.iter().for_each(|server| server.signal("KILL"));
        assert_fails(within(ms(4000), waiter).await.unwrap(), Unavailable, "cannot reach");
        assert_fails(rig.lock(&client, "y").try_acquire().await, Unavailable, "cannot reach");
    });
}

#[test]
fn a_release_during_an_outage_succeeds_and_completes_later() {
    each_proxied(ALL, async |rig| {
        let guard = rig.lock(&rig.proxied(ms(1000)).await, "x").acquire().await.unwrap();
        rig.proxy.cut(true);
        guard.release().await.unwrap();
        assert!(rig.is_held("x").await);
        rig.proxy.cut(false);
        within(ms(5000), until(async || !rig.is_held("x").await)).await;
    });
}
