//! Sentinel and Cluster, while their primaries die and their slots move.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use ErrorKind::*;
use redkit_tests::{contains, wait_until};
use tokio::task::{JoinSet, block_in_place};

use crate::support::*;

/// What a mixed load on the slot of `{x}` has seen.
#[derive(Default)]
struct History {
    stop: AtomicBool,
    holder: Mutex<Option<Arc<Guard>>>,
    fence: AtomicU64,
    accepted: Mutex<Vec<String>>,
    /// INCRs that ran, and those that may have.
    counted: [AtomicI64; 2],
    /// Successes of the lock, the producer, the counter and the transactions.
    progress: [AtomicU64; 4],
}

impl History {
    async fn lock(&self, client: &Client) -> Result<()> {
        let guard =
            Arc::new(client.lock_with("{x}:lock", LockOptions::default().lease(ms(1500)))?.acquire().await?);
        let before = self.holder.lock().unwrap().replace(guard.clone());
        assert!(!before.is_some_and(|before| before.held()), "two holders");
        assert!(self.fence.swap(guard.fence(), SeqCst) < guard.fence(), "a fence went back");
        sleep(ms(1)).await;
        guard.release().await
    }

    async fn send(&self, queue: &Queue, number: u64) -> Result<()> {
        let body = format!("{number:>width$}", width = if number.is_multiple_of(5) { 999 } else { 1 });
        queue.send(&*body).await.map(|_| self.accepted.lock().unwrap().push(body))
    }

    async fn count(&self, client: &Client) -> Result<()> {
        let mut pipeline = client.pipeline();
        (0..20).for_each(|_| _ = pipeline.incr("{x}:n"));
        let ran = pipeline.execute().await;
        let replies = ran.as_deref().unwrap_or_else(|error| error.replies().unwrap_or_default());
        let counts: Vec<_> = replies.iter().filter_map(Reply::as_int).collect();
        assert!(counts.is_sorted(), "INCRs of one key ran out of order: {counts:?}");
        self.counted[0].fetch_add(counts.len() as i64, SeqCst);
        self.counted[1].fetch_add(
            replies.iter().filter_map(Reply::as_error).filter(|error| error.kind() == OutcomeUnknown).count()
                as i64,
            SeqCst,
        );
        ran.map(drop)
    }

    async fn work(&self, kind: usize, client: &Client, queue: &Queue, number: u64) -> Result<()> {
        match kind {
            0 => self.lock(client).await,
            1 => self.send(queue, number).await,
            2 => self.count(client).await,
            _ => {
                client
                    .transaction(|read, write| async move {
                        read.get("{x}:t").await.map(|_| _ = write.incr("{x}:t"))
                    })
                    .await
            }
        }
    }

    /// Waits until every kind of work has succeeded again.
    async fn all_progress(&self) {
        let before = self.progress.each_ref().map(|count| count.load(SeqCst));
        until(async || {
            self.progress.iter().zip(before).all(|(count, before)| count.load(SeqCst) > before + 1)
        })
        .await;
    }
}

/// Runs the load through `upheaval`, which returns once the deployment is ready again. Returns how many
/// INCRs the server has, how many ran, and how many more may have.
async fn under_load(deployment: &mut Deployment, upheaval: impl FnOnce(&mut Deployment)) -> [i64; 3] {
    let (history, mut load) = (Arc::new(History::default()), JoinSet::new());
    let connect = || Client::new(&deployment.url, ClientOptions::default()).unwrap();
    let queue_of =
        |client: &Client| client.queue_with("{x}:q", QueueOptions::default().lease(ms(2000))).unwrap();
    for (kind, client) in [0, 0, 0, 1, 2, 3].map(|kind| (kind, connect())) {
        let (history, queue) = (history.clone(), queue_of(&client));
        load.spawn(async move {
            for number in (0..1_000_000).take_while(|_| !history.stop.load(SeqCst)) {
                match history.work(kind, &client, &queue, number).await {
                    Ok(()) => _ = history.progress[kind].fetch_add(1, SeqCst),
                    Err(error) => {
                        assert!(matches!(error.kind(), Unavailable | OutcomeUnknown | LockLost), "{error}")
                    }
                }
                sleep(ms(1)).await;
            }
        });
    }
    let client = connect();
    let (queue, (_worker, log)) = (queue_of(&client), consume(&queue_of(&connect()), 4, succeed));
    history.all_progress().await;
    sleep(ms(300)).await;

    block_in_place(|| upheaval(deployment));
    let handled = log.all().len();
    within(ms(2000), async { tokio::join!(history.all_progress(), log.first(handled + 1)) }).await;
    history.stop.store(true, SeqCst);
    load.join_all().await;
    await_counts(&queue, [0; 4]).await;
    let handled: HashSet<_> = log.all().into_iter().collect();
    assert!(
        history.accepted.lock().unwrap().iter().all(|body| handled.contains(body)),
        "an accepted message was lost"
    );
    [
        client.get("{x}:n").await.unwrap().unwrap().parse().unwrap(),
        history.counted[0].load(SeqCst),
        history.counted[1].load(SeqCst),
    ]
}

async fn survives_the_death_of_a_primary(kind: &str) {
    let mut deployment = Deployment::start(kind);
    deployment.await_watchers();
    let [stored, ran, unknown] = under_load(&mut deployment, |deployment| {
        let doomed = deployment.primary_of("x").unwrap();
        deployment.servers[doomed].kill();
        wait_until(|| deployment.primary_of("x").is_some());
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
        let frozen = deployment.servers.remove(deployment.primary_of("x").unwrap());
        frozen.signal("STOP");
        wait_until(|| deployment.primary_of("x").is_some());
        // Until then a second replica could confirm a write for it, which docs/deployment.md lists as a loss.
        let follows_it = format!("master_port:{}\r", frozen.port);
        wait_until(|| !deployment.servers.iter().any(|it| it.ask("INFO replication").contains(&follows_it)));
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
    deployment.migrate("x", 1);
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
async fn a_primary_that_is_cut_off_from_its_replicas_does_not_go_on_alone() {
    for kind in ["sentinel", "cluster"] {
        let mut deployment = Deployment::start(kind);
        deployment.await_watchers();
        let (client, index) = (
            Client::new(&deployment.url, ClientOptions::default().timeout(ms(2000))).unwrap(),
            deployment.primary_of("x").unwrap(),
        );
        let lock = client.lock("x").unwrap();
        lock.acquire().await.unwrap().release().await.unwrap();

        deployment.servers[index].ask("ACL SETUSER default -psync -sync\r\nCLIENT KILL TYPE replica");
        assert_fails(lock.try_acquire().await, Unavailable, "");
        (0..deployment.servers.len())
            .filter(|&other| other != index && (kind == "sentinel" || other > 2))
            .for_each(|other| deployment.servers[other].kill());
        until(async || lock.try_acquire().await.is_ok_and(|guard| guard.is_some())).await;
    }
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

/// Returns a client that last looked while the primary of `x` had no replica, and a guard that it took then.
async fn client_that_missed_a_replicas_return(deployment: &mut Deployment) -> (Client, Guard) {
    deployment.await_watchers();
    let (primary, replica) = pair_of(deployment);
    deployment.servers[replica].kill();
    let client = Client::new(&deployment.url, ClientOptions::default().timeout(ms(2000))).unwrap();
    let lock = client.lock_with("x", LockOptions::default().lease(ms(3000))).unwrap();
    let guard = within(LONG, async {
        loop {
            if let Ok(guard) = lock.acquire().await {
                return guard;
            }
        }
    });
    let guard = guard.await;
    deployment.servers[replica].restart();
    wait_until(|| deployment.servers[primary].ask("INFO replication").contains("state=online"));
    (client, guard)
}

/// The positions of the primary of `x` and of its replica.
fn pair_of(deployment: &Deployment) -> (usize, usize) {
    let primary = deployment.primary_of("x").unwrap();
    (primary, primary + deployment.servers.len() / 2)
}

/// Keeps the replica away, while the Sentinels or the Cluster still see it.
fn shut_out_replica(primary: &Server) {
    primary.ask("ACL SETUSER default -psync -sync\r\nCLIENT KILL TYPE replica");
}

#[tokio::test]
async fn a_holder_that_only_renews_notices_a_new_replica() {
    let mut deployment = Deployment::proxied("cluster", "");
    let (_client, guard) = client_that_missed_a_replicas_return(&mut deployment).await;
    let primary = &deployment.servers[pair_of(&deployment).0];
    let waits = primary.calls_of("wait");
    until(async || primary.calls_of("wait") > waits).await;
    assert!(guard.held());
    shut_out_replica(primary);
    assert!(within(LONG, guard.ended()).await);
}

#[tokio::test]
async fn a_client_that_was_idle_does_not_assume_that_its_primary_is_still_alone() {
    let mut deployment = Deployment::proxied("cluster", "");
    let (client, guard) = client_that_missed_a_replicas_return(&mut deployment).await;
    guard.release().await.unwrap();
    // Any request would have it look again.
    sleep(ms(2100)).await;
    shut_out_replica(&deployment.servers[pair_of(&deployment).0]);
    assert_fails(client.lock("x").unwrap().try_acquire().await, Unavailable, "");
}

/// One Sentinel, or one node of the Cluster, has lost sight of the replica, and the client reaches no other.
async fn a_minority_cannot_let_a_primary_go_on_alone(kind: &str) {
    let deployment = Deployment::proxied(kind, "");
    deployment.await_watchers();
    let ((primary, replica), servers) = (pair_of(&deployment), &deployment.servers);
    let witness = deployment.sentinels.first().unwrap_or_else(|| &servers[3 + (replica + 1) % 3]);
    // Only these two let the client in.
    for member in [&servers[primary], witness] {
        member.ask("AUTH watch\r\nACL SETUSER ours on nopass ~* +@all");
    }
    let url = match kind {
        "sentinel" => deployment.url.replace("password=watch", "user=ours&sentinel_password=x"),
        _ => format!("{},127.0.0.1:{}?user=ours&password=x", servers[primary].url(), witness.public_port()),
    };
    let lock = Client::new(&url, ClientOptions::default().timeout(ms(2000))).unwrap().lock("x").unwrap();
    lock.acquire().await.unwrap().release().await.unwrap();

    let mut cuts = Vec::new();
    for (from, to) in [(witness, &servers[replica]), (&servers[replica], witness)] {
        let (Some(name), Some(way_in)) = (from.name(), to.bus.as_ref().or(to.front.as_ref())) else {
            continue;
        };
        cuts.push(way_in.stall(move |opening| contains(opening, name.as_bytes())));
    }
    let doubts = || {
        witness.ask("CLUSTER NODES").contains("slave,fail")
            || witness.ask("AUTH watch\r\nSENTINEL REPLICAS main").contains("s_down")
    };
    until(async || doubts()).await;
    shut_out_replica(&servers[primary]);
    assert_fails(lock.try_acquire().await, Unavailable, "");
}

#[tokio::test]
async fn one_sentinel_of_three_cannot_let_a_primary_go_on_alone() {
    a_minority_cannot_let_a_primary_go_on_alone("sentinel").await;
}

#[tokio::test]
async fn a_node_with_no_vote_cannot_let_a_primary_go_on_alone() {
    a_minority_cannot_let_a_primary_go_on_alone("cluster").await;
}

#[tokio::test]
async fn a_url_with_one_sentinel_still_finds_enough_to_go_on_alone() {
    let mut deployment = Deployment::proxied("sentinel", "");
    deployment.await_watchers();
    deployment.servers[1].kill();
    let url =
        deployment.sentinels[0].url().replace("redis:", "redis+sentinel:") + "/main?sentinel_password=watch";
    let lock = connect(&url).await.unwrap().lock("x").unwrap();
    until(async || lock.try_acquire().await.is_ok_and(|guard| guard.is_some())).await;
}
