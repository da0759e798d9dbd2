use ErrorKind::*;
use futures_util::future::join_all;

use crate::support::*;

#[tokio::test]
async fn urls_select_user_password_database_and_socket() {
    let server = Server::start("requirepass p@ss/word");
    let admin = connect(&format!("redis://:p%40ss%2Fword@127.0.0.1:{}/3", server.port)).await.unwrap();
    admin.call(command("ACL SETUSER ada on >secret ~* +@all")).await.unwrap();
    admin.call(command("SET where three")).await.unwrap();

    let ada = connect(&format!("unix://ada:secret@{}?db=3", server.socket())).await.unwrap();
    assert_eq!(ada.call(command("ACL WHOAMI")).await.unwrap().as_str(), Some("ada"));
    assert_eq!(ada.call(command("GET where")).await.unwrap().as_str(), Some("three"));
}

#[tokio::test]
async fn wrong_credentials_are_named_and_never_shown() {
    let server = Server::start("requirepass right");
    let at = |credentials: &str, path: &str| format!("redis://{credentials}127.0.0.1:{}{path}", server.port);
    let error = assert_fails(connect(&at(":hunter2@", "")).await, AuthError, "user or password");
    assert!(!format!("{error:?}").contains("hunter2"));
    assert_fails(connect(&at("", "")).await, AuthError, "needs a password");
    assert_fails(connect(&at(":right@", "/99")).await, ServerError, "database 99");
}

#[tokio::test]
async fn a_refused_password_is_tried_again_on_the_next_call() {
    let rig = Rig::single().await;
    let client = Client::new(
        &format!("redis://ada:pw@127.0.0.1:{}", rig.deployment.servers[0].port),
        ClientOptions::default(),
    )
    .unwrap();
    assert_fails(client.connect().await, AuthError, "refused");
    rig.call("ACL SETUSER ada on >pw ~* +@all").await;
    client.connect().await.unwrap();
}

#[tokio::test]
async fn a_server_that_is_down_is_unavailable_within_the_timeout() {
    let mut rig = Rig::single().await;
    let client = Client::new(rig.url(), ClientOptions::default().timeout(ms(1000))).unwrap();
    let (lock, queue) = (client.lock("x").unwrap(), client.queue("q").unwrap());
    queue.send("before").await.unwrap();
    rig.server().kill();

    let address = format!("127.0.0.1:{}", rig.deployment.servers[0].port);
    assert_fails(within(ms(1900), client.call(command("INCR n"))).await, Unavailable, &address);
    assert_fails(within(ms(1900), lock.try_acquire()).await, Unavailable, "acquire lock \"x\"");
    assert_fails(within(ms(1900), queue.receive(LONG)).await, Unavailable, "queue \"q\"");
    let large = || queue.send(vec![0; 1 << 20]);
    for sent in within(ms(1900), join_all([large(), large(), large()])).await {
        assert_fails(sent, Unavailable, "send to queue \"q\"");
    }
    assert_fails(within(ms(1900), connect(rig.url())).await, Unavailable, &address);
}

#[tokio::test]
async fn a_silent_server_is_noticed_within_the_timeout() {
    let rig = Rig::single().await;
    let client = rig.proxied(ms(1000)).await;
    rig.proxy.cut(true);
    assert_fails(within(ms(1900), client.call(command("INCR n"))).await, OutcomeUnknown, "silent");
    assert_fails(within(ms(1900), client.call(command("INCR n"))).await, Unavailable, "does not answer");
    rig.proxy.cut(false);
    assert_eq!(client.call(command("INCR n")).await.unwrap(), Reply::Int(1));
}

#[tokio::test]
async fn a_call_rides_out_a_restart() {
    let mut rig = Rig::single().await;
    rig.server().kill();
    let client = rig.client.clone();
    let call = tokio::spawn(async move { client.call(command("INCR n")).await });
    sleep(ms(100)).await;
    rig.server().restart();
    assert_eq!(call.await.unwrap().unwrap(), Reply::Int(1));
}

#[tokio::test]
async fn a_command_whose_reply_is_lost_is_never_sent_again() {
    let rig = Rig::single().await;
    let client = rig.proxied(LONG).await;
    rig.proxy.trap("INCR", Fault::LoseReply);
    assert_fails(client.call(command("INCR n")).await, OutcomeUnknown, "call \"INCR\"");
    assert_eq!(client.call(command("GET n")).await.unwrap().as_int(), Some(1));
}

#[test]
fn an_idle_connection_that_the_server_closed_goes_unnoticed() {
    // Nobody drives this runtime between calls, as with a blocking client.
    let idle = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let other = tokio::runtime::Runtime::new().unwrap();
    let rig = other.block_on(Rig::single());
    let client = rig.direct();
    for expected in 1..=20 {
        assert_eq!(idle.block_on(client.call(command("INCR n"))).unwrap(), Reply::Int(expected));
        assert_eq!(other.block_on(rig.int("CLIENT KILL TYPE normal")), 1);
    }
}

#[test]
fn a_client_outlives_the_runtime_that_first_used_it() {
    let server = Server::start("");
    let queue = Client::new(&server.url(), ClientOptions::default()).unwrap().queue("q").unwrap();
    for sent in 1..=3 {
        tokio::runtime::Runtime::new().unwrap().block_on(async {
            queue.send("x").await.unwrap();
            assert_eq!(counts(&queue).await, [sent, 0, 0, 0]);
        });
    }
}

#[tokio::test]
async fn calls_after_a_cancelled_one_get_their_own_replies() {
    let rig = Rig::single().await;
    let client = rig.proxied(LONG).await;
    let trap = rig.proxy.trap("cancelled", Fault::DelayReply);
    tokio::select! {
        reply = client.call(command("ECHO cancelled")) => panic!("{reply:?}"),
        () = sprung(&trap) => trap.release(),
    }
    let replies =
        join_all(numbers(500).iter().map(|number| client.call(Command::new("ECHO").arg(number)))).await;
    assert_eq!(
        replies.iter().map(|reply| reply.as_ref().unwrap().as_str().unwrap()).collect::<Vec<_>>(),
        numbers(500)
    );
}

#[tokio::test]
async fn a_blocking_command_holds_up_nobody_and_stops_when_cancelled() {
    let rig = Rig::single().await;
    let blocked = async |count| {
        rig.call("INFO clients").await.as_str().unwrap().contains(&format!("blocked_clients:{count}"))
    };
    tokio::select! {
        reply = rig.client.call(command("BLPOP list 0")) => panic!("{reply:?}"),
        () = until(async || blocked(1).await) => {}
    }
    until(async || blocked(0).await).await;
    assert_eq!(rig.int("RPUSH list kept").await, rig.int("LLEN list").await);

    let impatient = rig.proxied(ms(500)).await;
    assert_eq!(impatient.call(command("BLPOP empty 1")).await.unwrap(), Reply::Nil);
}

#[tokio::test]
async fn an_exhausted_pool_is_a_clear_error_and_idle_connections_are_bounded() {
    let rig = Rig::single().await;
    let options = ClientOptions::default().pool_size(3).pool_idle(1).pool_wait(ms(100));
    let client = Client::new(rig.url(), options).unwrap();
    let mut popped = join_all((0..4).map(|_| client.blpop(["empty"], ms(1000)))).await;
    assert_fails(popped.remove(3), Unavailable, "all 3 connections (pool_size)");
    assert!(popped.iter().all(|popped| *popped == Ok(None)));
    until(async || rig.call("CLIENT LIST").await.as_str().unwrap().matches("cmd=blpop").count() == 1).await;
}

#[tokio::test]
async fn typed_commands_read_their_replies_and_scans_reach_the_end() {
    let rig = Rig::new().await;
    let client = &rig.client;
    client.mset((0..2500).map(|n| (format!("user:{n}"), n))).await.unwrap();
    client.zadd("z", [("a", 1.5), ("b", f64::INFINITY)]).await.unwrap();
    assert_eq!(client.mget(["user:7", "nobody"]).await.unwrap(), [Some("7".into()), None]);
    assert_eq!(
        client.zrange_with_scores("z", 0, -1).await.unwrap(),
        [("a".into(), 1.5), ("b".into(), f64::INFINITY)]
    );
    assert!(
        client.set_nx_px("k", 0.25, LONG).await.unwrap() && !client.set_nx_px("k", 1, LONG).await.unwrap()
    );
    assert!(client.expire("k", ms(1500)).await.unwrap() && client.pttl("k").await.unwrap() > 1500);
    assert_eq!(
        client.zscan("z", ScanOptions::default().pattern("a")).next_page().await.unwrap().unwrap(),
        ["a", "1.5"]
    );
    assert_eq!(client.delete_many((0..1500).map(|n| format!("user:{}", n * 2))).await.unwrap(), 1250);
    assert_eq!((client.delete_matching("user:*").await.unwrap(), client.dbsize().await.unwrap()), (1250, 2));
}

#[tokio::test]
async fn call_refuses_what_would_spoil_the_shared_connection() {
    let rig = Rig::single().await;
    for line in ["SELECT 1", "multi", "Subscribe news", "WATCH k", "CLIENT reply off", "HELLO 3", "MONITOR"] {
        assert_fails(rig.client.call(command(line)).await, InvalidArgument, "shares its connections");
    }
    let error =
        assert_fails(rig.client.call(Command::new("AUTH hunter2")).await, InvalidArgument, "one word");
    assert!(!error.to_string().to_lowercase().contains("hunter2"));
}

#[tokio::test]
async fn a_server_error_has_its_code() {
    let rig = Rig::single().await;
    rig.call("SET text x").await;
    let queue = rig.client.queue("text").unwrap();
    for error in
        [rig.client.call(command("LLEN text")).await.unwrap_err(), queue.send("x").await.unwrap_err()]
    {
        assert_eq!((error.kind(), error.server_code()), (ServerError, Some("WRONGTYPE")), "{error}");
    }
    assert_fails(consume(&queue, 1, succeed).0.wait().await, ServerError, "WRONGTYPE");
}

#[tokio::test]
async fn script_flush_goes_unnoticed() {
    let rig = Rig::new().await;
    let (lock, queue) = (rig.client.lock("x").unwrap(), rig.client.queue("q").unwrap());
    let work = async {
        for number in numbers(200) {
            let guard = lock.acquire().await.unwrap();
            queue.send(number.as_str()).await.unwrap();
            let message = next(&queue).await;
            assert_eq!(text(&message), number);
            message.ack().await.unwrap();
            guard.release().await.unwrap();
        }
    };
    tokio::select! {
        () = work => {}
        _ = async { while rig.call("SCRIPT FLUSH").await != Reply::Nil {} } => unreachable!(),
    }
}

#[tokio::test]
async fn a_server_that_may_evict_is_refused() {
    let rig = Rig::single().await;
    rig.call("CONFIG SET maxmemory 100mb").await;
    rig.call("CONFIG SET maxmemory-policy volatile-lru").await;
    let client = rig.direct();
    assert_fails(client.lock("x").unwrap().try_acquire().await, UnsafeServer, "noeviction");
    client.queue("q").unwrap().send("safe, as it has no TTL").await.unwrap();

    rig.call("CONFIG SET maxmemory-policy allkeys-lru").await;
    assert_fails(rig.direct().queue("q").unwrap().send("x").await, UnsafeServer, "allow_eviction");
    let reckless = Client::new(rig.url(), ClientOptions::default().allow_eviction(true)).unwrap();
    assert!(reckless.lock("x").unwrap().try_acquire().await.unwrap().is_some());

    rig.call("CONFIG SET maxmemory-policy noeviction").await;
    assert!(client.lock("y").unwrap().try_acquire().await.unwrap().is_some());
}

#[tokio::test]
async fn close_stops_workers_releases_guards_and_disconnects() {
    let rig = Rig::single().await;
    let client = rig.direct();
    let (lock, queue) = (client.lock("x").unwrap(), client.queue("q").unwrap());
    let guard = lock.acquire().await.unwrap();
    let waiter = tokio::spawn(async move { lock.acquire().await });
    rig.await_waiters("x", 1).await;
    queue.send_many(numbers(2)).await.unwrap();
    let inner = client.clone();
    let (_worker, log) = consume(&queue, 1, move |_| {
        let client = inner.clone();
        async move {
            sleep(ms(300)).await;
            client.call(command("INCR finished")).await?;
            Ok(())
        }
    });
    log.first(1).await;
    client.close().await;

    assert!(!guard.held());
    assert_fails(waiter.await.unwrap(), Closed, "closed");
    assert_fails(queue.send("late").await, Closed, "closed");
    assert_eq!((rig.int("EXISTS x").await, rig.int("GET finished").await), (0, 1));
    assert_eq!(counts(&rig.client.queue("q").unwrap()).await, [1, 0, 0, 0]);
    until(async || rig.call("CLIENT LIST").await.as_str().unwrap().lines().count() == 1).await;
}

#[tokio::test]
async fn wrong_settings_are_named() {
    let client = Client::new("redis://localhost", ClientOptions::default()).unwrap();
    assert_fails(client.lock(""), InvalidArgument, "name must not be empty");
    assert_fails(client.lock_with("x", LockOptions::default().lease(ms(30))), InvalidArgument, "lease");
    assert_fails(
        client.lock_with("x", LockOptions::default().lease(Duration::MAX)),
        InvalidArgument,
        "lease",
    );
    assert_fails(
        client.queue_with("q", QueueOptions::default().max_attempts(0)),
        InvalidArgument,
        "max_attempts",
    );
    let queue = client.queue("q").unwrap();
    assert_fails(
        queue.send_with("x", SendOptions::default().priority(10)).await,
        InvalidArgument,
        "priority",
    );
    assert_fails(queue.send(vec![0; (128 << 20) + 1]).await, InvalidArgument, "at most");
    assert_fails(
        queue.consume(ConsumeOptions::default().concurrency(0), succeed).map(drop),
        InvalidArgument,
        "concurrency",
    );
    assert_fails(
        Client::new("redis://localhost", ClientOptions::default().namespace("{}")),
        InvalidArgument,
        "namespace",
    );
}
