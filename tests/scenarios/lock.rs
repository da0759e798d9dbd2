use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use ErrorKind::*;
use futures_util::future::join_all;

use crate::kinds::*;
use crate::support::*;

#[test]
fn tasks_that_share_one_lock_exclude_each_other_and_fences_grow() {
    each(EXCLUSIVE, async |rig| {
        let locks = [rig.direct(), rig.direct()].map(|client| rig.lock(&client, "x"));
        let (inside, last_fence) = (Arc::new(AtomicU64::new(0)), Arc::new(AtomicU64::new(0)));
        let tasks = (0..8).map(|task| {
            let (lock, inside, last_fence) = (locks[task % 2].clone(), inside.clone(), last_fence.clone());
            tokio::spawn(async move {
                for _ in 0..100 {
                    let guard = lock.acquire().await.unwrap();
                    assert_eq!(inside.fetch_add(1, SeqCst), 0);
                    assert!(
                        last_fence.swap(guard.fence(), SeqCst) < guard.fence() && guard.fence() < 1 << 53
                    );
                    tokio::task::yield_now().await;
                    inside.fetch_sub(1, SeqCst);
                    guard.release().await.unwrap();
                }
            })
        });
        join_all(tasks).await.into_iter().for_each(|task| task.unwrap());
    });
}

#[tokio::test]
async fn fences_grow_when_the_clock_steps_back() {
    let rig = Rig::new().await;
    let lock = rig.client.lock("x").unwrap();
    let ahead = lock.acquire().await.unwrap().fence() + 4_000_000;
    rig.client.flush().await;
    rig.call(&format!("SET redkit:{{x}}:fence {ahead} PX 9000")).await;
    assert_eq!(lock.acquire().await.unwrap().fence(), ahead + 1);
}

#[test]
fn waiters_are_served_in_order_and_a_releaser_goes_to_the_back() {
    each(EXCLUSIVE, async |rig| {
        let (lock, log) = (rig.rival("x"), Log::new());
        let guard = lock.acquire().await.unwrap();
        for (waiting, label) in numbers(10).iter().enumerate() {
            queue_up(&rig.lock(&rig.direct(), "x"), &log, label);
            rig.await_waiters("x", waiting + 1).await;
        }
        guard.release().await.unwrap();
        let _again = lock.acquire().await.unwrap();
        assert_eq!(log.all(), numbers(10));
    });
}

#[tokio::test]
async fn a_hand_off_needs_no_polling() {
    let rig = Rig::new().await;
    let lock = rig.client.lock("x").unwrap();
    let mut guard = lock.acquire().await.unwrap();
    let (before, started) = (rig.script_calls(), Instant::now());
    for _ in 0..20 {
        let release = async {
            rig.await_waiters("x", 1).await;
            sleep(ms(60)).await;
            guard.release().await.unwrap();
        };
        guard = tokio::join!(lock.acquire(), release).0.unwrap();
    }
    // Each turn is one join and one release, and with replicas, one confirmation. Waiting for heartbeats
    // would take twenty seconds.
    let per_turn = if rig.deployment.servers.len() > 1 { 3 } else { 2 };
    assert!(rig.script_calls() - before < 20 * per_turn + 15 && started.elapsed() < ms(10_000));
}

#[test]
fn a_live_waiter_keeps_its_place_for_longer_than_a_dead_one_would() {
    each(EXCLUSIVE, async |rig| {
        let (lock, log) = (rig.rival("x"), Log::new());
        let guard = lock.acquire().await.unwrap();
        queue_up(&lock, &log, "early");
        rig.await_waiters("x", 1).await;
        // Blocks the runtime too: the keeper does the waiting.
        std::thread::sleep(ms(7000));
        queue_up(&rig.lock(&rig.direct(), "x"), &log, "late");
        rig.await_waiters("x", 2).await;
        guard.release().await.unwrap();
        assert_eq!(log.first(2).await, ["early", "late"]);
    });
}

#[test]
fn a_busy_lock_times_out_and_leaves_no_ghost() {
    each(EXCLUSIVE, async |rig| {
        let lock = rig.kind.lock_with(&rig.client, "x", LockOptions::default().wait(ms(200)));
        let guard = lock.acquire().await.unwrap();
        assert!(lock.try_acquire().await.unwrap().is_none());
        let started = Instant::now();
        assert_fails(lock.acquire().await, LockTimeout, "x\"");
        assert!(started.elapsed() >= ms(200));
        assert_fails(lock.acquire_within(Duration::ZERO).await, LockTimeout, "busy");
        guard.release().await.unwrap();
        assert!(lock.try_acquire().await.unwrap().is_some());
    });
}

#[test]
fn the_lock_stays_held_while_the_runtime_is_blocked() {
    each(EXCLUSIVE, async |rig| {
        let lock = rig.leased(&rig.client, "x", ms(1000));
        let guard = lock.acquire().await.unwrap();
        std::thread::sleep(ms(3200));
        guard.check().unwrap();
        assert!(lock.try_acquire().await.unwrap().is_none());
        guard.release().await.unwrap();
    });
}

#[test]
fn a_lock_that_was_handed_over_is_renewed_past_its_grace() {
    each(EXCLUSIVE, async |rig| {
        let lock = rig.rival("x");
        let first = lock.acquire().await.unwrap();
        let release = async {
            rig.await_waiters("x", 1).await;
            first.release().await.unwrap();
        };
        let second = tokio::join!(lock.acquire(), release).0.unwrap();
        until(async || rig.state("x").await.holders[0].expires_in > Some(ms(20_000))).await;
        second.check().unwrap();
    });
}

#[test]
fn max_hold_ends_a_live_holders_turn() {
    each(EXCLUSIVE, async |rig| {
        for lease in [ms(900), LONG] {
            let lock =
                rig.kind.lock_with(&rig.client, "x", LockOptions::default().lease(lease).max_hold(ms(1500)));
            let started = Instant::now();
            let guard = lock.acquire().await.unwrap();
            let rival = within(ms(5000), lock.acquire()).await.unwrap();
            assert!(!guard.held() && started.elapsed() > ms(1300));
            assert_fails(guard.release().await, LockLost, "max_hold");
            rival.release().await.unwrap();
        }
    });
}

#[tokio::test]
async fn plain_set_nx_locks_and_ours_exclude_each_other() {
    let rig = Rig::new().await;
    let lock = rig.client.lock_with("x", LockOptions::default().holder("job-7")).unwrap();
    rig.call("SET x foreign NX PX 60000").await;
    assert!(lock.try_acquire().await.unwrap().is_none());
    let unlock = async {
        rig.await_waiters("x", 1).await;
        rig.call("DEL x").await
    };
    let guard = tokio::join!(lock.acquire(), unlock).0.unwrap();
    assert_eq!(rig.call("SET x foreign NX PX 60000").await, Reply::Nil);
    assert!(rig.call("GET x").await.as_str().unwrap().ends_with(" job-7"));
    guard.release().await.unwrap();
}

#[test]
fn a_deleted_lock_is_reported_lost_and_never_retaken() {
    each(ALL, async |rig| {
        let renewed = rig.leased(&rig.client, "x", ms(1500)).acquire().await.unwrap();
        let unaware = rig.rival("y").acquire().await.unwrap();
        let [x, y] = ["x", "y"].map(|name| rig.key(name));
        rig.call(&format!("MSET {x} thief {y} thief")).await;
        assert!(renewed.ended().await);
        assert_fails(renewed.check(), LockLost, "overwritten");
        assert_fails(renewed.release().await, LockLost, "overwritten");
        assert_fails(unaware.release().await, LockLost, "overwritten");
        rig.client.flush().await;
        assert_eq!(
            rig.call(&format!("MGET {x} {y}")).await,
            Reply::Array(vec![Reply::Bulk("thief".into()); 2])
        );
    });
}

#[test]
fn a_release_that_races_with_renewal_is_no_loss() {
    each(ALL, async |rig| {
        let holders = (0..60).map(async |offset| {
            let lock = rig.leased(&rig.client, &format!("x{offset}"), ms(1500));
            let guard = lock.acquire().await.unwrap();
            sleep(ms(485) + Duration::from_micros(offset * 500)).await;
            guard.release().await.unwrap();
            assert!(!guard.ended().await);
        });
        join_all(holders).await;
    });
}

#[tokio::test]
async fn odd_names_work() {
    let rig = Rig::new().await;
    let client = Client::new(rig.url(), ClientOptions::default().namespace("shop:")).unwrap();
    for name in ["{a}b", "{}", "a}b", "a{b", "two words", "订单锁", "'\"\r\n]]--"] {
        for kind in EXCLUSIVE {
            let lock = kind.lock_with(&client, name, LockOptions::default());
            let guard = lock.acquire().await.unwrap();
            assert_fails(lock.acquire_within(ms(10)).await, LockTimeout, "busy");
            assert_eq!(
                rig.client.call(Command::new("EXISTS").arg(format!("shop:{name}"))).await.unwrap(),
                Reply::Int(1)
            );
            assert_eq!(client.lock_names().await.unwrap()[0], name);
            guard.release().await.unwrap();
        }
        let queue = client.queue(&format!("q{name}")).unwrap();
        queue.send(name).await.unwrap();
        assert_eq!(text(&next(&queue).await), name);
    }
    assert!(rig.keys("*").await.iter().all(|key| key.starts_with("shop:")));
}

#[test]
fn names_used_once_leave_nothing_behind() {
    each_proxied(EXCLUSIVE, async |rig| {
        for names in numbers(1500).chunks(100) {
            let contend = async |name: &String| {
                let lock = rig.rival(name);
                let turn = async || lock.acquire().await.unwrap().release().await.unwrap();
                tokio::join!(turn(), turn());
            };
            join_all(names.iter().map(contend)).await;
        }
        assert_eq!(rig.server().ask(&format!("PUBSUB CHANNELS {}*", rig.key(""))).matches("wake").count(), 1);
        until(async || rig.keys().await.is_empty()).await;
    });
}

#[tokio::test]
async fn an_account_without_channels_still_gets_its_turn() {
    let rig = Rig::single().await;
    rig.call("ACL SETUSER ada on >pw ~* +@all resetchannels").await;
    let client =
        connect(&format!("redis://ada:pw@127.0.0.1:{}", rig.deployment.servers[0].port)).await.unwrap();
    let (lock, log) = (client.lock("x").unwrap(), Log::new());
    let guard = lock.acquire().await.unwrap();
    queue_up(&lock, &log, "served");
    rig.await_waiters("x", 1).await;
    guard.release().await.unwrap();
    within(ms(2000), log.first(1)).await;
}

#[test]
fn a_full_server_still_renews_and_hands_over() {
    // A waiter for several names is a newcomer to the later ones.
    each_apart(&[Kind::Mutex, Kind::Writer, Kind::Semaphore], async |rig| {
        let (lock, log) = (rig.leased(&rig.client, "x", ms(1000)), Log::new());
        let guard = lock.acquire().await.unwrap();
        queue_up(&lock, &log, "served");
        rig.await_waiters("x", 1).await;
        let server = rig.server();
        server.ask("CONFIG SET maxmemory 1");
        sleep(ms(1500)).await;
        guard.release().await.unwrap();
        log.first(1).await;
        assert_fails(rig.rival("y").try_acquire().await, ServerError, "OOM");
    });
}
