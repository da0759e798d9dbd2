//! A client's concurrent calls share script calls, and each still has its own outcome.

use ErrorKind::*;
use futures_util::future::join_all;

use crate::lock_family::{permits, spawn_acquire};
use crate::support::*;

#[tokio::test]
async fn concurrent_calls_on_one_semaphore_share_requests_and_survive_lost_replies() {
    let rig = Rig::single().await;
    let client = rig.proxied(LONG).await;
    // Counted where all fit, as those refused after a lost reply clean up in the background.
    let roomy = permits(&client, 200, 2);
    roomy.acquire().await.unwrap().release().await.unwrap();
    let (before, trap) = (rig.script_calls(), rig.proxy.trap(":line", Fault::LoseReply));
    let all = join_all((0..100).map(|_| roomy.try_acquire())).await;
    assert!(trap.has_sprung() && rig.script_calls() - before < 10);
    for guard in all {
        guard.unwrap().unwrap().release().await.unwrap();
    }

    let (lock, trap) = (permits(&client, 150, 2), rig.proxy.trap(":line", Fault::LoseReply));
    let tries = join_all((0..100).map(|_| lock.try_acquire())).await;
    let guards: Vec<_> = tries.into_iter().filter_map(Result::unwrap).collect();
    let fences: std::collections::HashSet<_> = guards.iter().map(Guard::fence).collect();
    assert!(trap.has_sprung());
    assert_eq!((fences.len(), rig.client.inspect_lock("x").await.unwrap().holders.len()), (75, 75));

    rig.proxy.trap(":line", Fault::LoseReply);
    join_all(guards.iter().map(Guard::release)).await.into_iter().for_each(Result::unwrap);
    assert_eq!(rig.int("EXISTS x").await, 0);
}

#[tokio::test]
async fn a_caller_that_gives_up_leaves_the_rest_of_its_request_alone() {
    let rig = Rig::single().await;
    let lock = permits(&rig.proxied(LONG).await, 5, 1);
    lock.acquire().await.unwrap().release().await.unwrap();
    let trap = rig.proxy.trap(":line", Fault::DelayReply);
    let [first, second, third] = [(); 3].map(|()| spawn_acquire(lock.clone()));
    sprung(&trap).await;
    second.abort();
    trap.release();
    let kept = [first.await.unwrap(), third.await.unwrap()];
    until(async || rig.client.inspect_lock("x").await.unwrap().holders.len() == 2).await;
    join_all(kept.iter().map(Guard::release)).await.into_iter().for_each(Result::unwrap);
}

fn mutexes(client: &Client, names: &[String]) -> Vec<Lock> {
    names.iter().map(|name| client.lock(name).unwrap()).collect()
}

#[tokio::test]
async fn concurrent_calls_on_many_mutexes_share_requests_and_survive_lost_replies() {
    let rig = Rig::warm().await;
    let locks = mutexes(&rig.proxied(LONG).await, &[numbers(100), numbers(1)].concat());
    rig.call("SET 7 foreign").await;
    rig.call("RPUSH 8 a-list").await;
    let _shared = rig.client.semaphore("9", 3).unwrap().acquire().await.unwrap();
    let (before, trap) = (rig.script_calls(), rig.proxy.trap("{50}", Fault::LoseReply));
    let mut tries = join_all(locks.iter().map(Lock::try_acquire).take(8)).await;
    tries.extend(join_all(locks[9..].iter().map(Lock::try_acquire)).await);
    assert!(trap.has_sprung() && rig.script_calls() - before < 20);
    assert_fails(tries.remove(8), InvalidArgument, "a semaphore of 3 permits");
    let guards: Vec<_> = tries.into_iter().map(Result::unwrap).collect();
    let busy = guards.iter().enumerate().filter(|(_, guard)| guard.is_none()).map(|(place, _)| place);
    assert_eq!(Vec::from_iter(busy), [7, 98]);
    for guard in guards.iter().flatten() {
        let record = rig.call(&format!("GET {}", guard.name())).await;
        assert!(record.as_str().unwrap().contains(&format!(" redkit+{}@", guard.fence())));
    }

    rig.call("SET 20 stolen").await;
    let released = join_all(guards.iter().flatten().map(Guard::release)).await;
    let lost = Vec::from_iter(released.into_iter().filter_map(Result::err));
    assert!(matches!(&lost[..], [only] if only.kind() == LockLost && only.message().contains("\"20\"")));
    assert_eq!(rig.int(&format!("EXISTS {}", numbers(100).join(" "))).await, 4);
}

#[tokio::test]
async fn a_mutex_that_the_server_refuses_does_not_fail_the_others() {
    let rig = Rig::warm().await;
    rig.call("RPUSH 5 a-list").await;
    let mut tries = join_all(mutexes(&rig.client, &numbers(10)).iter().map(Lock::try_acquire)).await;
    assert_fails(tries.remove(5), ServerError, "WRONGTYPE");
    assert!(tries.iter().all(|tried| matches!(tried, Ok(Some(guard)) if guard.held())));
}

#[tokio::test]
async fn an_acquire_does_not_overtake_the_release_before_it() {
    let rig = Rig::warm().await;
    let locks = mutexes(&rig.client, &numbers(3));
    let guard = locks[2].acquire().await.unwrap();
    let (.., again) = tokio::join!(biased; locks[0].try_acquire(), locks[1].try_acquire(), guard.release(), locks[2].try_acquire());
    assert!(again.unwrap().is_some());
}

#[tokio::test]
async fn a_server_with_slots_that_is_no_cluster_gets_scripts_of_one_slot() {
    let server = Server::start("cluster-enabled yes");
    let slots = numbers(16384);
    slots.chunks(1000).for_each(|slots| drop(server.ask(&format!("CLUSTER ADDSLOTS {}", slots.join(" ")))));
    until(async || server.ask("CLUSTER INFO").contains("cluster_state:ok")).await;
    let proxy = Proxy::start(server.port);
    proxy.rewrite("HELLO", "HALLO");
    let locks = mutexes(&connect(&proxy.url()).await.unwrap(), &numbers(20));
    for _ in 0..3 {
        let guards = join_all(locks.iter().map(Lock::acquire)).await;
        let released = join_all(guards.iter().map(|guard| guard.as_ref().unwrap().release())).await;
        assert!(released.iter().all(Result::is_ok));
    }
    assert!(server.ask("INFO errorstats").contains("CROSSSLOT:count=1\r"));
}
