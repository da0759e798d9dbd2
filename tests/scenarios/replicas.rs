//! Which replicas a write waits for, under Sentinel and on a Cluster.

use ErrorKind::*;
use redkit_tests::{contains, wait_until};

use crate::load::{resuming_within, under_load};
use crate::support::*;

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

        shut_out_replica(&deployment.servers[index]);
        assert_fails(lock.try_acquire().await, Unavailable, "");
        (0..deployment.servers.len())
            .filter(|&other| other != index && (kind == "sentinel" || other > 2))
            .for_each(|other| deployment.servers[other].kill());
        until(async || lock.try_acquire().await.is_ok_and(|guard| guard.is_some())).await;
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
    let deployment = ready_to_fail_over(kind);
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
    let mut deployment = ready_to_fail_over("sentinel");
    deployment.servers[1].kill();
    let url =
        deployment.sentinels[0].url().replace("redis:", "redis+sentinel:") + "/main?sentinel_password=watch";
    let lock = connect(&url).await.unwrap().lock("x").unwrap();
    until(async || lock.try_acquire().await.is_ok_and(|guard| guard.is_some())).await;
}

/// The first primary, which has the slot of `b`, and its two replicas.
fn trio(deployment: &Deployment) -> [&Server; 3] {
    let count = deployment.servers.len();
    [0, (count - 1) / 2, count - 1].map(|index| &deployment.servers[index])
}

fn ready_to_fail_over(kind: &str) -> Deployment {
    let deployment = Deployment::proxied(kind, "");
    deployment.await_watchers();
    deployment
}

/// Clients reach both sides, so a member that is cut off may send them back to the old primary a few times.
async fn survives_a_split_with_a_replica_on_each_side(kind: &str) {
    let mut cuts = Vec::new();
    resuming_within(LONG, &mut ready_to_fail_over(kind), |deployment| {
        let [primary, beside, beyond] = trio(deployment);
        let is_client = |opening: &[u8]| {
            [&b"RCmb"[..], b"sentinel-", b"listening-port"].iter().all(|mark| !contains(opening, mark))
        };
        cuts = deployment.split(&[primary, beside], is_client);
        wait_until(|| beyond.is_primary() && deployment.has_agreed_on(beyond));
    })
    .await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_replica_that_is_cut_off_with_its_sentinel_primary_cannot_confirm_a_write() {
    survives_a_split_with_a_replica_on_each_side("sentinel-2").await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_replica_that_is_cut_off_with_its_cluster_primary_cannot_confirm_a_write() {
    survives_a_split_with_a_replica_on_each_side("cluster-2").await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_replica_that_is_slow_to_follow_a_planned_failover_cannot_confirm_a_write() {
    under_load(&mut ready_to_fail_over("sentinel-2"), |deployment| {
        let [_, slow, chosen] = trio(deployment);
        slow.ask("CONFIG SET replica-priority 0\r\nACL SETUSER default -replicaof -slaveof");
        let sentinel = &deployment.sentinels[0];
        wait_until(|| sentinel.ask("AUTH watch\r\nSENTINEL REPLICAS main").contains("priority\r\n$1\r\n0"));
        // The failover stays open for as long as a replica has yet to follow.
        sentinel.ask("AUTH watch\r\nSENTINEL SET main failover-timeout 60000\r\nSENTINEL FAILOVER main");
        wait_until(|| deployment.has_agreed_on(chosen));
    })
    .await;
}

async fn work_goes_on_without_one_of_two_replicas(kind: &str) {
    let deployment = ready_to_fail_over(kind);
    let [primary, faithful, fickle] = trio(&deployment);
    let client = Client::new(&deployment.url, ClientOptions::default().timeout(LONG)).unwrap();
    let (queue, bloom) = (&client.queue("{b}:q").unwrap(), client.bloom("f", 99, 0.001).unwrap());
    let length = |server: &Server| server.ask("READONLY\r\nLLEN {b}:q").lines().last().unwrap().to_owned();
    let commit =
        async || client.transaction(async |_, write| Ok::<_, Error>(_ = write.send(queue, "x"))).await;
    let shut_out = "CONFIG SET masterauth wrong\r\nCLIENT KILL TYPE master";
    let faults: [[&dyn Fn(); 2]; 2] = [
        [&|| fickle.signal("STOP"), &|| fickle.signal("CONT")],
        [&|| drop(fickle.ask(shut_out)), &|| drop(fickle.ask("CONFIG SET masterauth \"\""))],
    ];
    let mut sent = 0;
    for (item, [strike, mend]) in faults.into_iter().enumerate() {
        // Until the client has seen both replicas, and waits for both.
        let (spy, waits_for_both) = (primary.front.as_ref().unwrap(), "WAIT\r\n$1\r\n2\r\n");
        let trap = spy.ambush(waits_for_both, Fault::LoseReply);
        until(async || {
            sent += queue.send("x").await.map(|_| 1).unwrap();
            trap.has_sprung()
        })
        .await;
        strike();
        let (one, two, is_new) = tokio::join!(queue.send("x"), commit(), bloom.add(item));
        sent += [one.map(drop), two].map(Result::unwrap).len();
        assert_eq!((length(faithful), is_new), (format!(":{sent}"), Ok(true)));
        mend();
    }
}

#[tokio::test]
async fn a_sentinel_primary_goes_on_without_one_of_two_replicas() {
    work_goes_on_without_one_of_two_replicas("sentinel-2").await;
}

#[tokio::test]
async fn a_cluster_primary_goes_on_without_one_of_two_replicas() {
    work_goes_on_without_one_of_two_replicas("cluster-2").await;
}

#[tokio::test]
async fn a_holder_that_only_renews_notices_a_second_replica() {
    let mut deployment = Deployment::proxied("cluster", "");
    let lock = connect(&deployment.url).await.unwrap().lock_with("b", LockOptions::default().lease(ms(6000)));
    let _guard = lock.unwrap().acquire().await.unwrap();
    deployment.add_replica(0, "");
    sprung(&deployment.servers[0].front.as_ref().unwrap().ambush("WAIT\r\n$1\r\n2\r\n", Fault::LoseReply))
        .await;
}

#[tokio::test]
async fn a_replica_that_has_just_dropped_its_connections_is_waited_for_as_it_may_have_been_promoted() {
    for kind in ["sentinel", "sentinel-2"] {
        let mut deployment = ready_to_fail_over(kind);
        for sentinel in &deployment.sentinels {
            sentinel.ask("AUTH watch\r\nSENTINEL SET main down-after-milliseconds 60000");
        }
        let client = Client::new(&deployment.url, ClientOptions::default().timeout(LONG)).unwrap();
        let queue = client.queue("q").unwrap();
        queue.send("x").await.unwrap();
        let killed = Instant::now();
        deployment.servers[1].kill();
        queue.send("x").await.unwrap();
        assert!(killed.elapsed() > ms(800), "{kind}");
    }
}
