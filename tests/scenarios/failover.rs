//! Sentinel and Cluster, while their primaries die and their slots move.

use ErrorKind::*;
use redkit_tests::wait_until;

use crate::load::under_load;
use crate::support::*;

async fn survives_the_death_of_a_primary(kind: &str) {
    let mut deployment = Deployment::start(kind);
    deployment.await_watchers();
    let [stored, ran, unknown] = under_load(&mut deployment, |deployment| {
        let doomed = deployment.primary_of("b").unwrap();
        deployment.servers[doomed].kill();
        wait_until(|| deployment.primary_of("b").is_some());
    })
    .await;
    // Plain commands do not wait for replicas, so some may be lost. None may run twice.
    assert!(stored <= ran + unknown, "{stored} INCRs from {ran} + {unknown}");
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn the_promises_hold_through_a_sentinel_failover() {
    survives_the_death_of_a_primary("sentinel").await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn the_promises_hold_through_a_cluster_failover() {
    survives_the_death_of_a_primary("cluster").await;
}

/// It wakes up still believing that it is the primary, with requests waiting on its sockets.
async fn survives_a_frozen_primary(kind: &str) {
    let mut deployment = Deployment::start(kind);
    deployment.await_watchers();
    let [stored, ran, unknown] = under_load(&mut deployment, |deployment| {
        let frozen = deployment.servers.remove(deployment.primary_of("b").unwrap());
        frozen.signal("STOP");
        wait_until(|| deployment.primary_of("b").is_some());
        frozen.signal("CONT");
        wait_until(|| frozen.ask("INFO replication").contains("master_link_status:up"));
        deployment.servers.push(frozen);
    })
    .await;
    assert!(stored <= ran + unknown, "{stored} INCRs from {ran} + {unknown}");
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn the_promises_hold_when_a_replaced_sentinel_primary_wakes_up() {
    survives_a_frozen_primary("sentinel").await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn the_promises_hold_when_a_replaced_cluster_primary_wakes_up() {
    survives_a_frozen_primary("cluster").await;
}

fn migrate(deployment: &Deployment) {
    deployment.migrate("b", 1);
    std::thread::sleep(ms(300));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn the_promises_hold_while_a_slot_moves() {
    let [stored, ran, unknown] =
        under_load(&mut Deployment::start("cluster"), |deployment| (0..3).for_each(|_| migrate(deployment)))
            .await;
    assert_eq!((stored, unknown), (ran, 0));
}

#[tokio::test]
async fn sentinel_mistakes_are_named_and_a_planned_failover_is_followed() {
    let mut deployment = Deployment::start("sentinel");
    assert_fails(connect(&deployment.url.replace("=watch", "=wrong")).await, AuthError, "ask Sentinel");
    assert_fails(connect(&deployment.url.replace("/main", "/other")).await, ServerError, "\"other\"");
    assert_fails(
        connect(&deployment.sentinels[0].url().replace("//", "//:watch@")).await,
        InvalidArgument,
        "redis+sentinel://",
    );

    deployment.await_watchers();
    deployment.sentinels[0].kill();
    let client = connect(&deployment.url).await.unwrap();
    let server_id = async || {
        client
            .call(command("INFO server"))
            .await
            .ok()
            .and_then(|info| Some(info.as_str()?.split("run_id:").nth(1)?[..40].to_owned()))
    };
    let old = server_id().await;
    wait_until(|| deployment.sentinels[1].ask("AUTH watch\r\nSENTINEL FAILOVER main") == "+OK\r\n+OK\r\n");
    until(async || server_id().await.is_some_and(|id| Some(id) != old)).await;
    client.queue("q").unwrap().send("x").await.unwrap();
}

#[tokio::test]
async fn a_client_that_starts_during_a_failover_waits_for_it() {
    let mut deployment = Deployment::start("sentinel");
    deployment.await_watchers();
    deployment.servers[0].kill();
    Client::new(&deployment.url, ClientOptions::default().timeout(LONG)).unwrap().set("k", 1).await.unwrap();
}

#[tokio::test]
async fn a_cluster_is_found_through_whichever_host_is_up() {
    let (mut deployment, lone) = (Deployment::start("cluster"), Server::start(""));
    deployment.servers[3].kill();
    let after_the_dead = |other: &Server| format!("{},127.0.0.1:{}", deployment.servers[3].url(), other.port);
    let client = connect(&after_the_dead(&deployment.servers[4])).await.unwrap();
    client.mset(numbers(50).iter().map(|key| (key, key))).await.unwrap();
    assert_eq!(client.dbsize().await.unwrap(), 50);
    assert_fails(connect(&after_the_dead(&lone)).await, ServerError, "cluster support disabled");
}

#[tokio::test]
async fn a_waiter_listens_on_the_node_of_its_lock() {
    let deployment = Deployment::start("cluster");
    let client = connect(&deployment.url).await.unwrap();
    for name in ["a", "b", "c"] {
        let (lock, owner) = (client.lock(name).unwrap(), deployment.primary_of(name).unwrap());
        let _guard = lock.acquire().await.unwrap();
        let listens = async || deployment.servers[owner].ask("PUBSUB CHANNELS").contains("wake");
        assert!(!listens().await);
        tokio::select! {
            second = lock.acquire() => panic!("{second:?}"),
            () = until(listens) => {}
        }
    }
}

#[tokio::test]
async fn on_a_cluster_commands_split_by_node_and_transactions_keep_to_a_slot() {
    let deployment = Deployment::start("tls-cluster");
    let (client, keys) = (connect(&deployment.url).await.unwrap(), numbers(5000));
    client.mset(keys.iter().map(|key| (key, key))).await.unwrap();
    assert!(client.mget(&keys).await.unwrap().into_iter().eq(keys.iter().map(|key| Some((&**key).into()))));
    let mut pipeline = client.pipeline();
    keys.iter().for_each(|key| _ = pipeline.incr(key).decr(key));
    assert!(
        pipeline.execute().await.unwrap().into_iter().eq((0..5000).flat_map(|n| [n + 1, n]).map(Reply::Int))
    );
    assert_eq!(
        pipeline.rpush("list", ["x"]).blpop(["list"], LONG).incr("7").execute().await.unwrap()[2],
        Reply::Int(8)
    );
    assert_eq!((client.dbsize().await.unwrap(), client.delete_matching("1*").await.unwrap()), (5000, 1111));
    assert_eq!(client.delete_many(&keys).await.unwrap(), 5000 - 1111);

    let queue = &client.queue("{ada}:orders").unwrap();
    let pay = async |from: &str| {
        let body = async |read: Reads, write: Writes| {
            read.get(from).await.map(|_| _ = write.incr("{ada}:n").send(queue, "x".repeat(999)))
        };
        client.transaction(body).await
    };
    assert_fails(pay("{bob}:n").await, InvalidArgument, "same hash tag");
    assert_fails(
        pay("{ada}:n").await.and(client.atomic_pipeline().incr("a").incr("b").execute().await),
        InvalidArgument,
        "same hash tag",
    );
    let message = next(queue).await;
    message.transaction(async |_, write| Ok::<_, Error>(_ = write.incr("{ada}:n"))).await.unwrap();
    assert_eq!(
        client.atomic_pipeline().incr("{ada}:n").incr("{ada}:m").execute().await.unwrap(),
        [3, 1].map(Reply::Int)
    );
    for server in &deployment.servers {
        assert!(
            !server.ask("INFO errorstats").contains("MOVED")
                && !server.ask("INFO errorstats").contains("CROSSSLOT")
        );
    }
}

/// Runs `work` while the slot of `b` is set to move, until the old node has refused a call. Returns its result, and
/// the old node's answer to `question` at that time.
async fn as_a_slot_begins_to_move<T>(
    deployment: &Deployment,
    work: impl Future<Output = T>,
    question: &str,
) -> (T, String) {
    let [source, target] = [0, 1].map(|index| &deployment.servers[index]);
    let slot = source.ask("CLUSTER KEYSLOT b")[1..].trim().to_owned();
    target.ask(&format!("CLUSTER SETSLOT {slot} IMPORTING {}", source.id()));
    source.ask(&format!("CLUSTER SETSLOT {slot} MIGRATING {}\r\nCONFIG RESETSTAT", target.id()));
    let call_off = async {
        let is_refusal =
            |stats: String| ["_TRYAGAIN", "_ASK", "_ERR"].iter().any(|code| stats.contains(code));
        until(async || is_refusal(source.ask("INFO errorstats"))).await;
        let answer = source.ask(question).trim().to_owned();
        for server in [source, target] {
            server.ask(&format!("CLUSTER SETSLOT {slot} STABLE"));
        }
        answer
    };
    tokio::join!(work, call_off)
}

#[tokio::test]
async fn a_moving_slot_does_not_abort_a_script_that_deletes_a_key_and_writes_it_again() {
    let deployment = Deployment::start("cluster");
    let client = Client::new(&deployment.url, ClientOptions::default().timeout(LONG)).unwrap();
    client.rpush("{b}:list", ["old"]).await.unwrap();
    for lock in [client.lock("b").unwrap(), client.semaphore("b", 1).unwrap()] {
        let guard = lock.acquire().await.unwrap();
        let replace = guard.transaction(async |_, write| {
            write.call(command("DEL {b}:list")).call(command("RPUSH {b}:list new"));
            Ok::<_, Error>(())
        });
        assert_eq!(
            as_a_slot_begins_to_move(&deployment, replace, "LLEN {b}:list").await,
            (Ok(()), ":1".into())
        );

        let waiter = tokio::spawn(async move { lock.acquire().await.unwrap().release().await });
        until(async || client.inspect_lock("b").await.unwrap().waiters.len() == 1).await;
        let released = as_a_slot_begins_to_move(&deployment, guard.release(), "ZCARD redkit:{b}:line").await;
        assert_eq!(released, (Ok(()), ":1".into()));
        waiter.await.unwrap().unwrap();
    }
}
