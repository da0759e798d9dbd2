use std::cell::Cell;

use ErrorKind::*;
use futures_util::future::join_all;

use crate::support::*;

async fn number(read: &Reads, key: &str) -> Result<i64> {
    read.get(key).await?.map_or(Ok(0), |value| value.parse())
}

async fn add_one(read: Reads, write: Writes) -> Result<()> {
    write.set("n", number(&read, "n").await? + 1);
    Ok(())
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn sixteen_clients_updating_one_balance_all_succeed() {
    let rig = Rig::new().await;
    let updaters = (0..16).map(|_| rig.direct()).map(|client| {
        tokio::spawn(async move {
            for _ in 0..100 {
                client.transaction(add_one).await.unwrap();
            }
        })
    });
    join_all(updaters).await.into_iter().for_each(|updater| updater.unwrap());
    assert_eq!(rig.int("GET n").await, 1600);
}

#[tokio::test]
async fn every_key_that_is_read_is_watched_and_effort_is_bounded() {
    let rig = &Rig::single().await;
    for line in
        ["MGET a k", "EXISTS a b k", "HGETALL k", "SINTER a k", "XLEN k", "ZUNION 2 a k", "OBJECT ENCODING k"]
    {
        let runs = &Cell::new(0);
        let ran = rig.client.transaction_with(
            TransactionOptions::default().max_attempts(3),
            async |read, write| {
                runs.set(runs.get() + 1);
                read.call(command(line)).await?;
                rig.client.pipeline().set("k", 1).delete(["k"]).execute().await?;
                Ok(_ = write.incr("n"))
            },
        );
        assert_fails(ran.await, Conflict, "each of 3 attempts");
        assert_eq!((runs.get(), rig.int("EXISTS n").await), (3, 0), "{line}");
    }
    for line in ["INCR n", "XADD s * f v", "KEYS *", "EVAL return 0", "BLPOP k 1", "MULTI"] {
        let ran = rig.client.transaction(async |read, _| read.call(command(line)).await).await;
        assert_eq!(ran.unwrap_err().kind(), InvalidArgument, "{line}");
    }
}

#[tokio::test]
async fn a_result_or_an_error_from_reads_that_were_never_true_together_does_not_count() {
    let rig = &Rig::single().await;
    for raises in [false, true] {
        rig.call("MSET a 10 b 0").await;
        let total = rig.client.transaction(async |read, _| {
            let a = number(&read, "a").await?;
            if a == 10 {
                rig.call("MSET a 0 b 10").await;
            }
            let total = a + number(&read, "b").await?;
            if raises && total != 10 { Err(Error::new(Internal, "money appeared")) } else { Ok(total) }
        });
        assert_eq!(total.await.unwrap(), 10);
    }
    let refused = rig.client.transaction(async |read, write| -> Result<()> {
        add_one(read, write).await?;
        Err(Error::new(Internal, "on second thoughts"))
    });
    assert_fails(refused.await, Internal, "second thoughts");
    assert_eq!(rig.int("EXISTS n").await, 0);
}

#[tokio::test]
async fn a_connection_that_drops_before_exec_runs_the_function_again() {
    let rig = &Rig::single().await;
    for reads_again in [false, true] {
        let runs = &Cell::new(0);
        let client = rig.direct();
        let ran = client.transaction(async |read, write| {
            let seen = number(&read, "n").await?;
            if runs.replace(runs.get() + 1) == 0 {
                rig.call("CLIENT KILL TYPE normal").await;
                rig.call("INCRBY n 100").await;
                if reads_again {
                    assert!(read.get("other").await.is_err());
                }
            }
            Ok::<_, Error>(_ = write.set("n", seen + 1))
        });
        ran.await.unwrap();
        assert_eq!(runs.get(), 2);
    }
    assert_eq!(rig.int("GET n").await, 202);
}

#[tokio::test]
async fn a_lost_reply_to_a_read_is_repeated_and_to_a_commit_is_not() {
    let rig = Rig::single().await;
    let client = rig.proxied(LONG).await;
    rig.proxy.trap("WATCH", Fault::LoseReply);
    client.transaction(add_one).await.unwrap();
    rig.proxy.trap("EXEC", Fault::LoseReply);
    assert_fails(client.transaction(add_one).await, OutcomeUnknown, "commit transaction");
    assert_eq!(rig.int("GET n").await, 2);
}

#[tokio::test]
async fn a_cancelled_transaction_leaves_no_watch_and_no_connection() {
    let rig = Rig::single().await;
    let client = Client::new(rig.url(), ClientOptions::default().pool_size(1)).unwrap();
    client.connect().await.unwrap();
    let stuck = client.transaction(async |read, _| -> Result<()> {
        read.get("watched").await?;
        std::future::pending().await
    });
    assert!(timeout(ms(200), stuck).await.is_err());
    rig.call("SET watched changed").await;
    client.transaction_with(TransactionOptions::default().max_attempts(1), add_one).await.unwrap();
    // The rig's, the client's shared one, and the one in its pool.
    until(async || rig.call("CLIENT LIST").await.as_str().unwrap().lines().count() == 3).await;
}

#[tokio::test]
async fn a_run_time_error_is_reported_as_a_partial_commit() {
    let rig = Rig::single().await;
    let guard = rig.client.lock("x").unwrap().acquire().await.unwrap();
    rig.call("SET text words").await;
    let body = async |_, write: Writes| Ok(_ = write.incr("n").incr("text").incr("n"));
    for ran in [rig.client.transaction(body).await, guard.transaction(body).await] {
        assert_eq!(assert_fails(ran, ServerError, "applied only in part").replies().unwrap().len(), 3);
    }
    assert_eq!(rig.int("GET n").await, 4);
}

#[tokio::test]
async fn sends_commit_with_the_writes_or_nothing_does() {
    let rig = Rig::single().await;
    let small = &rig.client.queue_with("small", QueueOptions::default().max_length(2)).unwrap();
    let (other, large) = (&rig.client.queue("other").unwrap(), &"x".repeat(5000));
    let pay = async |key: &'static str, messages: usize| {
        let body = async |_, write: Writes| {
            write
                .incr("n")
                .hset(key, "f", 1)
                .send(other, Outgoing::new(&**large, SendOptions::default().group("g")));
            Ok::<_, Error>(numbers(messages).into_iter().for_each(|number| _ = write.send(small, number)))
        };
        rig.call("SCRIPT FLUSH").await;
        rig.client.transaction(body).await
    };
    rig.call("SET text words").await;
    assert_fails(pay("hash", 3).await, QueueFull, "nothing was applied: queue \"small\"");
    assert_fails(pay("text", 1).await, ServerError, "nothing was applied: WRONGTYPE");
    assert_eq!(
        (rig.int("EXISTS n hash").await, counts(other).await, counts(small).await),
        (0, [0; 4], [0; 4])
    );

    pay("hash", 2).await.unwrap();
    assert_eq!((rig.int("GET n").await, counts(small).await), (1, [2, 0, 0, 0]));
    assert_eq!((text(&next(other).await), text(&next(small).await)), (large.clone(), "0".into()));

    let elsewhere = &connect(&format!("{}/1", rig.url())).await.unwrap().queue("q").unwrap();
    assert_fails(
        rig.client.transaction(async |_, write| Ok(_ = write.send(elsewhere, "x"))).await,
        InvalidArgument,
        "another server",
    );
}

#[tokio::test]
async fn a_guard_commits_only_while_its_lock_is_held_and_renewals_are_no_conflict() {
    let rig = &Rig::single().await;
    let guard =
        rig.client.lock_with("x", LockOptions::default().lease(ms(1200))).unwrap().acquire().await.unwrap();
    let slow = guard.transaction_with(TransactionOptions::default().max_attempts(1), async |read, write| {
        add_one(read, write).await?;
        sleep(ms(900)).await;
        Ok::<_, Error>(())
    });
    slow.await.unwrap();
    let stolen = guard.transaction(async |read, write| {
        rig.call("SET x thief").await;
        add_one(read, write).await
    });
    assert_fails(stolen.await, LockLost, "overwritten");
    assert!(!guard.held() && rig.int("GET n").await == 1);
}

#[tokio::test]
async fn a_message_commits_once_whatever_becomes_of_the_reply_or_the_consumer() {
    let rig = Rig::warm().await;
    let (options, direct) = (QueueOptions::default().lease(ms(1000)), rig.client.queue("q").unwrap());
    let queue = rig.proxied(ms(1000)).await.queue_with("q", options).unwrap();
    let labelled = |n: usize| {
        Outgoing::new("x".repeat(600), SendOptions::default().group("g").dedupe_key(n.to_string()))
    };
    direct.send_many((0..3).map(labelled)).await.unwrap();

    let message = next(&queue).await;
    message.transaction(add_one).await.unwrap();
    assert_fails(message.transaction(add_one).await, LockLost, "already done");

    let message = next(&queue).await;
    rig.proxy.trap("EXEC", Fault::LoseReply);
    assert_fails(message.transaction(add_one).await, OutcomeUnknown, "no reply");
    assert_fails(message.transaction(add_one).await, LockLost, "already done");
    message.rollback().await.unwrap();

    let message = next(&queue).await;
    let trap = rig.proxy.trap("EXEC", Fault::DelayReply);
    let die = async {
        sprung(&trap).await;
        rig.proxy.cut(true);
    };
    assert_fails(tokio::join!(message.transaction(add_one), die).0, OutcomeUnknown, "no reply");
    let (_worker, log) = consume(&direct, 1, succeed);
    await_counts(&direct, [0; 4]).await;
    assert_eq!((rig.int("GETDEL n").await, log.all()), (3, vec![]));
    rig.assert_only_expiring_keys().await;
}

#[tokio::test]
async fn a_commit_that_arrives_after_its_message_went_back_does_nothing() {
    let rig = Rig::warm().await;
    let queue = rig.proxied(LONG).await.queue("q").unwrap();
    queue.send_many(numbers(20)).await.unwrap();
    let batches = Log::new();
    let seen = batches.clone();
    let keep = move |batch| {
        seen.push(batch);
        std::future::pending()
    };
    let _worker = queue.consume_batch(ConsumeOptions::default(), 20, keep).unwrap();
    let batch: Vec<Message> = batches.first(1).await.remove(0);
    let blind = async |_, write: Writes| Ok::<_, Error>(_ = write.incr("n"));

    let trap = rig.proxy.trap("EXEC", Fault::DelayRequest);
    assert_fails(batch[9].transaction(blind).await, OutcomeUnknown, "no reply");
    batch[9].rollback().await.unwrap();
    trap.release();
    assert_eq!(rig.int("EXISTS n").await, 0);
    batch[10].transaction(blind).await.unwrap();
    await_counts(&queue, [1, 18, 0, 0]).await;
}

#[tokio::test]
async fn a_send_of_a_large_body_leaves_the_reads_watched_until_the_commit() {
    let rig = &Rig::single().await;
    let (queue, runs) = (&rig.client.queue("q").unwrap(), &Cell::new(0));
    let ran = rig.client.transaction(async |read, write| {
        add_one(read, write.clone()).await?;
        if runs.replace(runs.get() + 1) == 0 {
            rig.call("SET n 10").await;
        }
        Ok::<_, Error>(_ = write.send(queue, "x".repeat(100_000)))
    });
    ran.await.unwrap();
    assert_eq!((rig.int("INCRBY n 0").await, text(&next(queue).await).len()), (11, 100_000));
    // Every EXEC ends the watch, so another before the commit's would leave a gap for a rival's write.
    assert_eq!(rig.deployment.servers[0].calls_of("exec"), runs.get());
}

#[tokio::test]
async fn a_commit_with_an_ack_counts_only_once_a_replica_has_it() {
    let deployment = Deployment::start("replicas");
    let client = Client::new(&deployment.url, ClientOptions::default().replicas(1)).unwrap();
    let queue = client.queue("q").unwrap();
    queue.send_many(["confirmed", "unconfirmed"]).await.unwrap();
    next(&queue).await.transaction(add_one).await.unwrap();
    let message = next(&queue).await;
    deployment.servers[1..].iter().for_each(|replica| replica.signal("STOP"));
    assert_fails(message.transaction(add_one).await, OutcomeUnknown, "0 of 1 replicas");
}
