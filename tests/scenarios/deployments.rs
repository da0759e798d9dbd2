//! TLS, accounts and replicas.

use ErrorKind::*;
use redkit_tests::Certificates;

use crate::support::*;

#[tokio::test]
async fn tls_verifies_the_server_and_presents_a_certificate() {
    let (ours, theirs) = (Certificates::generate(), Certificates::generate());
    let server = Server::start(&ours.config());
    let at = |host: &str, query: String| format!("rediss://{host}:{}?{query}", server.port);
    let client = connect(&at("127.0.0.1", ours.query())).await.unwrap();
    let large = vec![7; 20 << 20];
    client.set("k", &large).await.unwrap();
    assert!(*client.get("k").await.unwrap().unwrap() == large);

    assert_fails(connect(&at("127.0.0.1", String::new())).await, AuthError, "UnknownIssuer");
    assert_fails(connect(&at("127.0.0.1", theirs.query())).await, AuthError, "certificate");
    assert_fails(connect(&at("localhost", ours.query())).await, AuthError, "not valid for name");
    assert_fails(connect(&at("127.0.0.1", format!("ca={}", ours.path("ca")))).await, AuthError, "TLS");
    assert_fails(
        connect(&at("127.0.0.1", "ca=/no/such/file".into())).await,
        InvalidArgument,
        "/no/such/file",
    );
    assert_fails(connect(&server.url()).await, Unavailable, "cannot reach");
}

/// The rules that docs/deployment.md gives for a feature.
fn documented_rules(feature: &str) -> &'static str {
    let row = include_str!("../../docs/deployment.md")
        .lines()
        .find(|line| line.starts_with(&format!("| {feature} | `")));
    row.and_then(|row| row.split('`').nth(1)).expect(feature)
}

async fn account(deployment: &Deployment, user: &str, features: &[&str]) -> Client {
    let rules: Vec<_> =
        ["Every client"].iter().chain(features).map(|feature| documented_rules(feature)).collect();
    for server in &deployment.servers {
        let created = server
            .ask(&format!("ACL SETUSER {user} on >pw resetchannels {}", rules.join(" ").replace('\\', "")));
        assert_eq!(created, "+OK\r\n");
    }
    Client::new(
        &deployment.url.replace("//", &format!("//{user}:pw@")),
        ClientOptions::default().namespace("shop:"),
    )
    .unwrap()
}

#[tokio::test]
async fn the_documented_permissions_are_enough() {
    for kind in ["replicas", "cluster"] {
        let deployment = Deployment::start(kind);
        let lock = account(&deployment, "locker", &["Locks and queues", "Locks"])
            .await
            .lock_with("x", LockOptions::default().lease(ms(900)))
            .unwrap();
        let hold = async || {
            let guard = lock.acquire().await.unwrap();
            assert_fails(lock.acquire_within(ms(400)).await, LockTimeout, "busy");
            guard.release().await.unwrap();
        };
        tokio::join!(hold(), hold());

        let rows =
            ["Locks and queues", "Locks", "Semaphores and read-write locks", "Inspecting and revoking locks"];
        let sharer = account(&deployment, "sharer", &rows).await;
        let permit = sharer.semaphore_with("s", 1, LockOptions::default().lease(ms(900))).unwrap();
        let _revoked = permit.acquire().await.unwrap();
        assert_fails(permit.acquire_within(ms(400)).await, LockTimeout, "busy");
        assert_eq!(sharer.revoke_lock("s").await.unwrap(), 1);
        permit.acquire().await.unwrap().release().await.unwrap();

        let stale = CacheOptions::default().stale(LONG);
        let cache = account(&deployment, "cacher", &["Caches"]).await.cache("c", stale).unwrap();
        cache.get_many([1, 2], async |_| Ok::<_, Error>([(1, "one")].into())).await.unwrap();
        cache.get(3, async || Err::<Option<&str>, _>(Error::new(Internal, ""))).await.unwrap_err();
        cache.invalidate(1).await.unwrap();
        let bloom = account(&deployment, "filterer", &["Bloom filters"]).await.bloom("b", 9, 0.1).unwrap();
        assert!(
            bloom.add(1).await.unwrap() && bloom.contains(1).await.unwrap() && bloom.clear().await.is_ok()
        );
        let limited = account(&deployment, "limited", &["Rate limiters"]).await;
        limited.rate_limiter("r", RateOptions::new(1, LONG)).unwrap().acquire("k").await.unwrap();

        let options = QueueOptions::default()
            .partitions(2)
            .max_length(99)
            .rate_limit(99, LONG)
            .max_attempts(2)
            .backoff(ms(1));
        let queue = |client: Client| client.queue_with("q", options.clone()).unwrap();
        let sender = queue(account(&deployment, "sender", &["Locks and queues", "Sending"]).await);
        let consumer = queue(account(&deployment, "consumer", &["Locks and queues", "Consuming"]).await);
        let admin = queue(
            account(&deployment, "admin", &["Locks and queues", "Consuming", "Looking after a queue"]).await,
        );
        let with = |key: &str| SendOptions::default().priority(1).group("g").dedupe_key(key);
        let send_all = async || {
            let large = "x".repeat(999);
            sender
                .send_many([
                    Outgoing::new(&*large, with("a")),
                    Outgoing::new(&*large, with("a")),
                    Outgoing::new("b", with("b")),
                    "c".into(),
                ])
                .await
                .unwrap();
            sender.send_with("later", SendOptions::default().delay(LONG)).await.unwrap()
        };
        let later = send_all().await;
        let (worker, _) =
            consume(&consumer, 1, async |message| match (message.rollbacks(), &*text(&message)) {
                (0, _) => Err(Failure::Rollback),
                (_, "b") => Err(Failure::Retry(None)),
                _ => Ok(()),
            });
        await_counts(&admin, [0, 0, 1, 1]).await;
        sleep(ms(100)).await;
        worker.stop().await.unwrap();
        admin.pause().await.unwrap();
        assert!(admin.cancel(later).await.unwrap() && admin.dead_letters(9, None).await.unwrap().len() == 1);
        assert_eq!((admin.redrive().await.unwrap(), admin.peek(9).await.unwrap().len()), (1, 1));
        send_all().await;
        admin.resume().await.unwrap();
        assert_eq!((admin.purge().await.unwrap(), admin.purge_dead().await.unwrap()), (5, 0));

        let teller = account(&deployment, "teller", &["Transactions"]).await;
        deployment.servers.iter().for_each(|server| drop(server.ask("ACL SETUSER teller +get +incr")));
        teller
            .transaction(async |read, write| read.get("shop:n").await.map(|_| _ = write.incr("shop:n")))
            .await
            .unwrap();
        for server in &deployment.servers {
            assert_eq!(server.ask("ACL LOG"), "*0\r\n");
        }
    }
}

#[tokio::test]
async fn held_locks_and_workers_survive_a_change_of_credentials() {
    let rig = Rig::single().await;
    rig.call("ACL SETUSER old on >one ~* &* +@all").await;
    rig.call("ACL SETUSER new on >two ~* &* +@all").await;
    let client = connect(&rig.url().replace("//", "//old:one@")).await.unwrap();
    let guard =
        client.lock_with("x", LockOptions::default().lease(ms(1500))).unwrap().acquire().await.unwrap();
    let (_worker, log) = consume(&client.queue("q").unwrap(), 1, succeed);
    let connection = client.call(command("CLIENT ID")).await.unwrap();
    sleep(ms(600)).await;

    client.set_credentials(Some("new"), "two");
    assert_eq!(client.call(command("ACL WHOAMI")).await.unwrap().as_str(), Some("new"));
    rig.call("ACL DELUSER old").await;
    assert_eq!(client.call(command("CLIENT ID")).await.unwrap(), connection);
    sleep(ms(2000)).await;
    client.queue("q").unwrap().send("x").await.unwrap();
    log.first(1).await;
    guard.release().await.unwrap();
}

#[tokio::test]
async fn a_server_without_info_wait_or_config_still_works() {
    let deployment = Deployment::start("replicas");
    for (user, denied) in [("a", "-info -config"), ("b", "-wait -hello")] {
        deployment.servers[0].ask(&format!("ACL SETUSER {user} on >pw ~* &* +@all {denied}"));
        let client = connect(&deployment.url.replace("//", &format!("//{user}:pw@"))).await.unwrap();
        client.lock("x").unwrap().acquire().await.unwrap().release().await.unwrap();
        client.queue("q").unwrap().send("x").await.unwrap();
    }
}

#[tokio::test]
async fn grants_and_sends_wait_for_a_replica_together() {
    let deployment = Deployment::start("replicas");
    let (client, primary) = (connect(&deployment.url).await.unwrap(), &deployment.servers[0]);
    let queue = client.queue("q").unwrap();
    for sent in 1..=50 {
        queue.send("x").await.unwrap();
        assert!(
            deployment.servers[1..].iter().any(|replica| replica.ask("LLEN q") == format!(":{sent}\r\n"))
        );
    }
    let (before, locks) = (
        primary.calls_of("wait"),
        numbers(200).iter().map(|name| client.lock(name).unwrap()).collect::<Vec<_>>(),
    );
    let guards = futures_util::future::try_join_all(locks.iter().map(Lock::acquire)).await.unwrap();
    assert!((1..100).contains(&(primary.calls_of("wait") - before)) && guards.iter().all(Guard::held));
}

#[tokio::test]
async fn when_replicas_vanish_the_default_goes_on_alone_and_a_strict_client_does_not() {
    let deployment = Deployment::start("replicas");
    let with = |options: ClientOptions| Client::new(&deployment.url, options).unwrap();
    let (default, opted_out) =
        (with(ClientOptions::default().timeout(LONG)), with(ClientOptions::default().replicas(0)));
    let strict = with(ClientOptions::default().replicas(2).timeout(ms(1500)));
    for client in [&default, &strict] {
        until(async || client.queue("q").unwrap().send("x").await.is_ok()).await;
    }
    let before = counts(&default.queue("q").unwrap()).await[0];
    let _held = default.lock("held").unwrap().acquire().await.unwrap();
    deployment.servers[1..].iter().for_each(|replica| replica.signal("STOP"));

    let started = Instant::now();
    opted_out.queue("q").unwrap().send("x").await.unwrap();
    default.queue("q").unwrap().send("x").await.unwrap();
    assert!(started.elapsed() > ms(1000), "it did not wait for the replicas at all");
    assert_eq!(counts(&default.queue("q").unwrap()).await[0], before + 2);
    assert_fails(strict.queue("q").unwrap().send("x").await, OutcomeUnknown, "replicas confirmed");
    assert_fails(strict.lock("x").unwrap().try_acquire().await, Unavailable, "replicas confirmed");
    // A failover would undo these.
    assert_fails(strict.revoke_lock("held").await, OutcomeUnknown, "replicas confirmed");
    let cache = strict.cache("c", CacheOptions::default()).unwrap();
    assert_fails(cache.invalidate("absent").await, OutcomeUnknown, "replicas confirmed");
}

#[tokio::test]
async fn a_large_message_is_sent_once_however_slowly_replicas_copy_it() {
    let deployment = Deployment::start("replicas");
    let (primary, replicas) = deployment.servers.split_first().unwrap();
    let client = Client::new(&deployment.url, ClientOptions::default().replicas(1).timeout(LONG)).unwrap();
    let queue = client.queue("q").unwrap();
    until(async || queue.send("x").await.is_ok()).await;
    replicas.iter().for_each(|replica| replica.signal("STOP"));
    let resume = async {
        until(async || primary.calls_of("hset") > 0).await;
        tokio::time::sleep(ms(1000)).await;
        replicas.iter().for_each(|replica| replica.signal("CONT"));
    };
    tokio::join!(queue.send(vec![7; 50 << 20]), resume).0.unwrap();
    assert_eq!(primary.calls_of("hset"), 1);
}

#[tokio::test]
async fn a_message_is_delivered_only_once_a_replica_has_its_claim() {
    let deployment = Deployment::start("replicas");
    let options = ClientOptions::default().replicas(1).timeout(ms(1500));
    let queue = Client::new(&deployment.url, options).unwrap().queue("q").unwrap();
    until(async || queue.send("x").await.is_ok()).await;
    let signal = |name| deployment.servers[1..].iter().for_each(|replica| replica.signal(name));
    signal("STOP");
    let refusal = queue.receive(ms(100)).await.map(|message| message.map(|it| it.id())).unwrap_err();
    assert!(refusal.message().contains("replicas confirmed"), "{refusal}");
    signal("CONT");
    until(async || queue.receive(ms(100)).await.is_ok_and(|it| it.is_some_and(|it| it.attempt() == 1))).await;
}
