//! What is particular to each kind of lock, and what operators can do with all of them.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use ErrorKind::*;
use futures_util::future::join_all;

use crate::kinds::*;
use crate::support::*;

async fn is_free(lock: &Lock) -> bool {
    let Some(guard) = lock.try_acquire().await.unwrap() else { return false };
    guard.release().await.is_ok()
}

pub fn spawn_acquire(lock: Lock) -> tokio::task::JoinHandle<Guard> {
    tokio::spawn(async move { lock.acquire().await.unwrap() })
}

pub fn permits(client: &Client, total: usize, weight: usize) -> Lock {
    client.semaphore_with("x", total, LockOptions::default().weight(weight)).unwrap()
}

#[tokio::test]
async fn readers_enter_together_and_neither_side_starves() {
    let rig = Rig::new().await;
    let lock = rig.client.rwlock("x").unwrap();
    let (first, second) = (lock.read().acquire().await.unwrap(), lock.read().acquire().await.unwrap());
    let writer = spawn_acquire(lock.write());
    rig.await_waiters("x", 1).await;
    assert!(!is_free(&lock.read()).await);
    let readers: Vec<_> = (0..5).map(|_| spawn_acquire(lock.read())).collect();
    rig.await_waiters("x", 6).await;
    let last_writer = spawn_acquire(lock.write());
    rig.await_waiters("x", 7).await;

    first.release().await.unwrap();
    assert_eq!(rig.client.inspect_lock("x").await.unwrap().waiters.len(), 7);
    second.release().await.unwrap();
    writer.await.unwrap().release().await.unwrap();
    assert_eq!(rig.client.inspect_lock("x").await.unwrap().holders.len(), 5);
    let readers = join_all(readers).await;
    assert!(readers.iter().all(|reader| reader.as_ref().unwrap().held()) && !last_writer.is_finished());
    drop(readers);
    last_writer.await.unwrap().release().await.unwrap();
    rig.assert_only_expiring_keys().await;
}

#[tokio::test]
async fn readers_behind_a_writer_that_gives_up_or_dies_get_in() {
    let rig = Rig::single().await;
    let lock = rig.client.rwlock("x").unwrap();
    let _reading = lock.read().acquire().await.unwrap();
    for dies in [false, true] {
        let writer = spawn_acquire(rig.proxied(LONG).await.rwlock("x").unwrap().write());
        rig.await_waiters("x", 1).await;
        let reader = spawn_acquire(lock.read());
        rig.await_waiters("x", 2).await;
        if dies {
            rig.proxy.cut(true)
        } else {
            writer.abort()
        }
        assert!(within(ms(8000), reader).await.unwrap().held());
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn weights_never_add_up_to_more_than_the_permits() {
    let rig = Rig::new().await;
    let (clients, in_use, most) =
        ([rig.direct(), rig.direct()], Arc::new(AtomicUsize::new(0)), Arc::new(AtomicUsize::new(0)));
    let tasks = (0..10).map(|task| {
        let (weight, in_use, most) = (task % 5 + 1, in_use.clone(), most.clone());
        let lock = permits(&clients[task % 2], 7, weight);
        tokio::spawn(async move {
            for _ in 0..40 {
                let guard = lock.acquire().await.unwrap();
                most.fetch_max(in_use.fetch_add(weight, SeqCst) + weight, SeqCst);
                sleep(ms(1)).await;
                in_use.fetch_sub(weight, SeqCst);
                guard.release().await.unwrap();
            }
        })
    });
    join_all(tasks).await.into_iter().for_each(|task| task.unwrap());
    assert_eq!(most.load(SeqCst), 7);
    rig.assert_only_expiring_keys().await;
}

#[tokio::test]
async fn a_dead_holders_permit_returns_while_others_renew_theirs() {
    let rig = Rig::single().await;
    let brief =
        |client: &Client| client.semaphore_with("x", 2, LockOptions::default().lease(ms(1000))).unwrap();
    let living = brief(&rig.client).acquire().await.unwrap();
    let dying = brief(&rig.proxied(LONG).await).acquire().await.unwrap();
    rig.proxy.cut(true);
    let heir = within(ms(5000), brief(&rig.client).acquire()).await.unwrap();
    assert!(living.held() && heir.held() && !dying.held() && !is_free(&brief(&rig.client)).await);
}

#[tokio::test]
async fn callers_that_disagree_on_the_kind_or_the_permits_are_refused() {
    let rig = Rig::new().await;
    let client = &rig.client;
    let locks = [
        (client.lock("x").unwrap(), "mutex"),
        (client.rwlock("x").unwrap().read(), "read-write lock"),
        (permits(client, 4, 1), "semaphore of 4 permits"),
        (permits(client, 5, 1), "semaphore of 5 permits"),
    ];
    for (lock, held_as) in &locks {
        let guard = lock.acquire().await.unwrap();
        for (other, taken_as) in locks.iter().filter(|other| other.1 != *held_as) {
            let says = format!("held as a {held_as}, and so cannot be taken as a {taken_as}");
            assert_fails(other.acquire().await, InvalidArgument, &says);
        }
        guard.release().await.unwrap();
    }
    rig.call("HSET x mine kept").await;
    for (lock, _) in &locks {
        assert_fails(lock.acquire().await, ServerError, "WRONGTYPE");
    }
    assert_eq!((rig.int("HLEN x").await, rig.int("PTTL x").await), (1, -1));

    assert_fails(client.semaphore("x", 0), InvalidArgument, "permits");
    assert_fails(client.semaphore_with("x", 2, LockOptions::default().weight(3)), InvalidArgument, "weight");
    assert_fails(client.multi_lock([""; 0]), InvalidArgument, "number of names");
}

#[tokio::test]
async fn locks_over_several_names_in_any_order_do_not_deadlock() {
    let rig = Rig::new().await;
    let (names, inside) = (["a", "b", "c", "d"], [(); 4].map(|()| AtomicUsize::new(0)));
    let contend = async |picks: &[usize]| {
        let (lock, mut last) =
            (rig.direct().multi_lock(picks.iter().map(|&pick| names[pick])).unwrap(), [0; 4]);
        for _ in 0..40 {
            let guard = lock.acquire().await.unwrap();
            for (name, fence) in guard.fences() {
                let index = names.iter().position(|known| *known == name).unwrap();
                assert!(
                    inside[index].swap(1, SeqCst) == 0 && std::mem::replace(&mut last[index], fence) < fence
                );
            }
            tokio::task::yield_now().await;
            picks.iter().for_each(|&pick| inside[pick].store(0, SeqCst));
            guard.release().await.unwrap();
        }
    };
    within(LONG, join_all([&[0, 1][..], &[1, 0], &[3, 2, 1], &[2, 0, 2], &[3], &[0, 3]].map(contend))).await;
}

#[tokio::test]
async fn a_lock_over_several_names_is_all_or_nothing() {
    let rig = Rig::new().await;
    let [a, b, c] = ["a", "b", "c"].map(|name| rig.client.lock(name).unwrap());
    let all = rig.client.multi_lock_with(["c", "b", "a"], LockOptions::default().lease(ms(1000))).unwrap();
    let in_the_way = b.acquire().await.unwrap();
    assert!(!is_free(&all).await);
    assert_fails(all.acquire_within(ms(50)).await, LockTimeout, "3 locks");
    assert!(is_free(&a).await && is_free(&c).await);

    // It loses the first name while it waits for the second, and so must take that again.
    let waiting = spawn_acquire(all);
    rig.await_waiters("b", 1).await;
    rig.client.revoke_lock("a").await.unwrap();
    until(async || is_free(&a).await).await;
    in_the_way.release().await.unwrap();
    let guard = waiting.await.unwrap();
    assert!(guard.held() && !is_free(&a).await);

    rig.call("DEL c").await;
    assert!(guard.ended().await);
    assert_fails(guard.release().await, LockLost, "\"c\"");
    assert!(is_free(&a).await && is_free(&b).await);
}

#[test]
fn an_owner_may_enter_again_and_the_last_guard_releases() {
    each(ALL, async |rig| {
        let lock = rig.lock(&rig.client, "x").reentrant(LockOwner::unique());
        let outer = lock.acquire().await.unwrap();
        let inner = lock.try_acquire().await.unwrap().unwrap();
        assert!(
            inner.fence() == outer.fence() && !is_free(&rig.rival("x").reentrant(LockOwner::unique())).await
        );
        outer.release().await.unwrap();
        assert!(!outer.held() && !outer.ended().await && inner.held() && rig.is_held("x").await);
        inner.release().await.unwrap();
        assert!(!rig.is_held("x").await && lock.acquire().await.unwrap().fence() > inner.fence());
    });
}

#[tokio::test]
async fn re_entry_neither_upgrades_nor_retakes() {
    let rig = Rig::new().await;
    let (lock, owner) =
        (rig.client.rwlock_with("x", LockOptions::default().lease(ms(1000))).unwrap(), LockOwner::unique());
    let (read, write) = (lock.read().reentrant(owner), lock.write().reentrant(owner));
    let reading = read.acquire().await.unwrap();
    assert_fails(write.acquire().await, InvalidArgument, "deadlock");
    reading.release().await.unwrap();

    let writing = write.acquire().await.unwrap();
    assert!(is_free(&read).await);
    rig.call("DEL x").await;
    assert!(writing.ended().await);
    assert_fails(write.acquire().await, LockLost, "deleted");
}

#[test]
fn inspection_shows_who_holds_and_who_waits() {
    each(ALL, async |rig| {
        let began = std::time::SystemTime::now() - ms(1);
        let labelled = rig.kind.lock_with(&rig.client, "x", LockOptions::default().holder("job 7"));
        let guard = labelled.acquire().await.unwrap();
        let waiter = spawn_acquire(rig.rival("x"));
        rig.await_waiters("x", 1).await;
        let LockState { kind, holders, waiters, .. } = rig.state("x").await;
        let (expected, weight, shared) = match rig.kind {
            Kind::Mutex | Kind::Several => (LockKind::Mutex, 1, false),
            Kind::Reader | Kind::Writer => (LockKind::ReadWrite, 1, rig.kind == Kind::Reader),
            Kind::Semaphore => (LockKind::Semaphore(3), 2, true),
        };
        let [holder] = &holders[..] else { panic!("{holders:?}") };
        assert_eq!((kind, holder.weight, holder.shared), (Some(expected), weight, shared));
        assert_eq!((holder.label.as_deref(), waiters[0].label.as_deref()), (Some("job 7"), None));
        assert!(
            Some(began) < holder.since
                && holder.since < waiters[0].since
                && holder.expires_in > Some(ms(1000))
        );
        for party in [holder, &waiters[0]] {
            assert!(
                party.process == Some(std::process::id())
                    && party.host.as_ref().is_some_and(|host| !host.is_empty())
            );
        }
        assert_eq!(rig.client.lock_names().await.unwrap()[0], "x");

        guard.release().await.unwrap();
        let _next = waiter.await.unwrap();
        assert!(rig.state("x").await.holders[0].since > waiters[0].since);
    });
}

#[test]
fn a_revoked_holder_is_told_and_keeps_the_lock_until_its_lease_runs_out() {
    each(ALL, async |rig| {
        let guard = rig.leased(&rig.client, "x", ms(2000)).acquire().await.unwrap();
        let told = Log::new();
        let log = told.clone();
        guard.on_lost(move || log.push(Instant::now()));
        assert_eq!(rig.client.revoke_lock("x").await.unwrap(), 1);
        let holder = rig.state("x").await.holders.remove(0);
        assert!(holder.revoked && holder.since.is_some());

        let rival = rig.rival("x");
        // The guard has the other name until it is dropped.
        let rival = if rig.kind == Kind::Several { rig.client.lock("x").unwrap() } else { rival };
        let rival = rival.acquire().await.unwrap();
        assert!(told.first(1).await[0].elapsed() > ms(300));
        assert_fails(guard.release().await, LockLost, "revoked");
        rig.client.flush().await;
        rival.release().await.unwrap();
        assert_eq!(rig.client.revoke_lock("x").await.unwrap(), 0);
    });
}

#[tokio::test]
async fn a_foreign_holder_is_shown_and_cannot_be_revoked() {
    let rig = Rig::new().await;
    rig.call("SET x foreign PX 60000").await;
    let holder = rig.client.inspect_lock("x").await.unwrap().holders.remove(0);
    assert!(holder.host.is_none() && holder.expires_in > Some(LONG));
    assert_fails(rig.client.revoke_lock("x").await, InvalidArgument, "not redkit");
    assert_eq!(rig.client.lock_names().await.unwrap(), [""; 0]);
}

#[test]
fn a_transaction_commits_only_while_its_guard_holds() {
    each(ALL, async |rig| {
        let (guard, count) = (rig.lock(&rig.client, "x").acquire().await.unwrap(), &rig.key("count"));
        let add = async || guard.transaction(async |_, write| Ok::<_, Error>(_ = write.incr(count))).await;
        add().await.unwrap();
        rig.call(&format!("DEL {}", rig.key(guard.fences().last().unwrap().0))).await;
        assert_fails(add().await, LockLost, "deleted");
        assert!(!guard.held() && rig.call(&format!("GET {count}")).await.as_str() == Some("1"));
    });
}

#[tokio::test]
async fn thousands_of_lapsed_readers_are_cleared_out() {
    let rig = Rig::single().await;
    let brief =
        rig.proxied(LONG).await.rwlock_with("x", LockOptions::default().lease(ms(3000))).unwrap().read();
    let lock = rig.client.rwlock("x").unwrap();
    let living = lock.read().acquire().await.unwrap();
    let _dying = join_all((0..9000).map(|_| brief.acquire())).await;
    rig.proxy.cut(true);
    until(async || is_free(&lock.read()).await && rig.int("HLEN x").await == 2).await;
    assert!(!is_free(&lock.write()).await);
    living.release().await.unwrap();
    assert!(is_free(&lock.write()).await);
}
