use futures_util::future::join_all;
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn bodies_arrive_as_the_kind_they_were_sent() {
    let rig = Rig::new().await;
    let queue = rig.client.queue("q").unwrap();
    let bodies: [Body; 8] = [
        "héllo".into(),
        "".into(),
        b"\xC1RK\x01\0".as_slice().into(),
        json!({"n": [1, null]}).into(),
        "x".repeat(513).into(),
        "y".repeat(512).into(),
        "z".repeat(9000).into(),
        vec![7; 20 << 20].into(),
    ];
    let ids = queue.send_many(bodies.clone()).await.unwrap();
    assert!(queue.peek(9).await.unwrap().into_iter().map(|copy| copy.body).eq(bodies.clone()));
    for (body, id) in bodies.iter().zip(ids) {
        let message = next(&queue).await;
        assert!(message.body() == body && message.id() == id && message.attempt() == 1);
        message.ack().await.unwrap();
    }
    rig.assert_only_expiring_keys().await;
}

#[tokio::test]
async fn a_hundred_thousand_messages_go_in_order_and_in_slices() {
    let rig = Rig::new().await;
    let queue = rig.client.queue("q").unwrap();
    queue.send_many(numbers(100_000)).await.unwrap();
    assert!(rig.script_calls() >= 98);
    let (worker, log) = consume(&queue, 1, succeed);
    assert!(log.first(100_000).await == numbers(100_000));
    worker.stop().await.unwrap();
    assert_eq!(counts(&queue).await, [0; 4]);
    until(async || rig.keys("*").await.is_empty()).await;
}

#[tokio::test]
async fn concurrent_sends_merge_and_keep_their_order() {
    let rig = Rig::warm().await;
    let (queue, before) = (rig.client.queue("q").unwrap(), rig.script_calls());
    let sends = numbers(1000).into_iter().map(|number| {
        let queue = rig.client.queue("q").unwrap();
        tokio::spawn(async move { queue.send(number).await.unwrap() })
    });
    join_all(sends).await;
    assert!(rig.script_calls() - before < 50);
    let (_worker, log) = consume(&queue, 1, succeed);
    assert_eq!(log.first(1000).await, numbers(1000));
}

#[tokio::test]
async fn a_rolled_back_message_is_the_next_one_delivered() {
    let rig = Rig::new().await;
    let queue = rig.client.queue("q").unwrap();
    queue.send_many(numbers(3000)).await.unwrap();
    let rolls_back = |number: &str| number.ends_with("77");
    let (_worker, log) = consume(&queue, 1, move |message| async move {
        assert_eq!(message.attempt(), 1);
        if rolls_back(&text(&message)) && message.rollbacks() < 2 { Err(Failure::Rollback) } else { Ok(()) }
    });
    let expected: Vec<_> =
        numbers(3000).into_iter().flat_map(|n| vec![n.clone(); if rolls_back(&n) { 3 } else { 1 }]).collect();
    assert_eq!(log.first(expected.len()).await, expected);
    await_counts(&queue, [0; 4]).await;
}

#[tokio::test]
async fn endless_rollbacks_slow_the_worker_down() {
    let rig = Rig::new().await;
    let queue = rig.client.queue("q").unwrap();
    queue.send("stuck").await.unwrap();
    let (started, (_worker, log)) = (Instant::now(), consume(&queue, 1, async |_| Err(Failure::Rollback)));
    log.first(12).await;
    assert!(started.elapsed() > ms(1000));
}

#[tokio::test]
async fn errors_retry_with_backoff_and_end_in_the_dead_letters() {
    let rig = Rig::new().await;
    let queue = rig.client.queue_with("q", QueueOptions::default().max_attempts(3).backoff(ms(200))).unwrap();
    let id = queue.send("doomed").await.unwrap();
    let (started, (_worker, log)) = (
        Instant::now(),
        consume(&queue, 1, async |message| match message.attempt() {
            1 => panic!("a panic is an error too"),
            attempt => Err(format!("boom {attempt}").into()),
        }),
    );
    await_counts(&queue, [0, 0, 0, 1]).await;
    assert!(log.all().len() == 3 && started.elapsed() >= ms(450));
    let letter = queue.dead_letters(10, None).await.unwrap().remove(0);
    let death = letter.death.unwrap();
    assert_eq!(
        (letter.id, letter.body, letter.attempts, &*death.error),
        (Some(id), "doomed".into(), 3, "boom 3")
    );
    assert!(death.at >= id.sent_at().unwrap() + ms(450));
}

#[tokio::test]
async fn handlers_run_concurrently_up_to_the_limit() {
    let rig = Rig::new().await;
    let queue = rig.client.queue("q").unwrap();
    queue.send_many(numbers(20)).await.unwrap();
    let (_worker, log) = consume(&queue, 8, hang);
    log.first(8).await;
    assert_eq!(counts(&queue).await, [12, 8, 0, 0]);
}

#[tokio::test]
async fn no_worker_hoards_slow_jobs_while_another_is_idle() {
    let rig = Rig::new().await;
    let queue = rig.client.queue("q").unwrap();
    queue.send_many(numbers(5000).into_iter().chain(vec!["slow".into(); 4])).await.unwrap();
    let handler =
        async |message: Message| if text(&message) == "slow" { hang(message).await } else { Ok(()) };
    // Quick messages teach the first worker to claim ahead, so it takes all the slow ones.
    let (_first, log) = consume(&queue, 1, handler);
    log.first(5001).await;
    let others = [(); 3].map(|()| consume(&rig.direct().queue("q").unwrap(), 1, handler));
    for (_, log) in &others {
        assert_eq!(log.first(1).await, ["slow"]);
    }
}

#[tokio::test]
async fn idle_workers_wake_at_once_and_cost_little() {
    let rig = Rig::new().await;
    let queue = rig.client.queue("q").unwrap();
    let (_worker, log) = consume(&queue, 4, succeed);
    // Polling alone would take eighteen seconds.
    within(ms(8000), async {
        for sent in 1..=20 {
            sleep(ms(20)).await;
            queue.send("x").await.unwrap();
            log.first(sent).await;
        }
    })
    .await;
    await_counts(&queue, [0; 4]).await;
    let before = rig.script_calls();
    sleep(ms(2000)).await;
    assert!(rig.script_calls() - before <= 6);
}

#[tokio::test]
async fn a_bare_rpush_is_a_message_and_keeps_its_id() {
    let rig = Rig::new().await;
    let queue = rig.client.queue("q").unwrap();
    let push = async {
        sleep(ms(100)).await;
        rig.call("RPUSH q plain").await
    };
    let first = tokio::join!(within(ms(3000), next(&queue)), push).0;
    assert_eq!((first.data(), first.body().kind()), (&b"plain"[..], BodyKind::Bytes));
    first.retry(Some(Duration::ZERO)).await.unwrap();
    let second = next(&queue).await;
    assert_eq!((second.id(), second.data(), second.attempt()), (first.id(), first.data(), 2));
}

#[tokio::test]
async fn garbage_goes_to_the_dead_letters_whole_and_the_worker_lives() {
    let rig = Rig::new().await;
    let queue = rig.client.queue("q").unwrap();
    let garbage = [&b"\xC1RK\x01cut short"[..], b"\xC1RK\x02from the future"];
    rig.client.call(garbage.iter().fold(command("RPUSH q"), Command::arg)).await.unwrap();
    let orphan = queue.send(vec![0; 1000]).await.unwrap();
    rig.call(&format!("DEL redkit:{{q}}:bodies:{orphan}")).await;
    queue.send("fine").await.unwrap();

    let (_worker, log) = consume(&queue, 1, succeed);
    await_counts(&queue, [0, 0, 0, 3]).await;
    assert_eq!(log.all(), ["fine"]);
    let letters = queue.dead_letters(10, None).await.unwrap();
    for (letter, (kept, why)) in
        letters.iter().zip([(garbage[0], "damaged"), (garbage[1], "newer"), (b"", "gone")])
    {
        assert!(
            letter.body.bytes() == kept && letter.death.as_ref().unwrap().error.contains(why),
            "{letter:?}"
        );
    }
}

#[tokio::test]
async fn a_handler_that_blocks_for_many_leases_gets_no_second_delivery() {
    let rig = Rig::new().await;
    let queue = rig.client.queue_with("q", QueueOptions::default().lease(ms(1000))).unwrap();
    queue.send("long").await.unwrap();
    let message = next(&queue).await;
    let (_rival, log) = consume(&rig.direct().queue("q").unwrap(), 1, succeed);
    std::thread::sleep(ms(3500));
    message.ack().await.unwrap();
    assert_eq!((counts(&queue).await, log.all()), ([0; 4], vec![]));
}

#[tokio::test]
async fn a_message_that_is_dropped_or_never_taken_returns() {
    let rig = Rig::new().await;
    let queue = rig.client.queue("q").unwrap();
    queue.send_many(numbers(2)).await.unwrap();
    drop(next(&queue).await);
    for micros in 0..100 {
        let cancel = async { std::thread::sleep(Duration::from_micros(micros * 5)) };
        tokio::select! { biased; _ = queue.receive(LONG) => {}, () = cancel => {} }
    }
    await_counts(&queue, [2, 0, 0, 0]).await;
    let message = next(&queue).await;
    assert_eq!((text(&message), message.attempt()), ("0".into(), 1));
    message.ack().await.unwrap();
    assert_fails(message.ack().await, ErrorKind::InvalidArgument, "already settled");
}

#[tokio::test]
async fn stop_finishes_what_has_started_and_gives_back_the_rest() {
    let rig = Rig::new().await;
    let queue = rig.client.queue("q").unwrap();
    queue.send_many(numbers(20_000)).await.unwrap();
    let mut handled = Vec::new();
    for round in 0..40 {
        let (worker, log) = consume(&queue, 1, async |message| {
            tokio::task::yield_now().await;
            assert_eq!(message.attempt(), 1);
            Ok(())
        });
        log.first(round % 3).await;
        worker.stop().await.unwrap();
        handled.extend(log.all());
        assert_eq!(counts(&queue).await, [20_000 - handled.len() as u64, 0, 0, 0]);
        if handled.len() > 15_000 {
            break;
        }
    }
    assert!(handled == numbers(handled.len()));
}

#[tokio::test]
async fn stop_signals_what_overruns_and_spends_no_attempt() {
    let rig = Rig::new().await;
    let queue = rig.client.queue("q").unwrap();
    queue.send("slow").await.unwrap();
    let running = Log::new();
    let seen = running.clone();
    let (worker, _) = consume(&queue, 1, move |message| {
        seen.push(message.clone());
        hang(message)
    });
    let message = running.first(1).await.remove(0);
    within(ms(3000), worker.stop_within(ms(100))).await.unwrap();
    assert!(message.ended().await && !message.held());
    assert_eq!(counts(&queue).await, [1, 0, 0, 0]);
    assert_eq!(next(&queue).await.attempt(), 1);
}

#[tokio::test]
async fn a_handler_may_stop_its_own_worker() {
    let rig = Rig::new().await;
    let queue = rig.client.queue("q").unwrap();
    let own = std::sync::Arc::new(std::sync::OnceLock::<Worker>::new());
    let inner = own.clone();
    let (worker, _) = consume(&queue, 1, move |_| {
        let own = inner.clone();
        async move { Ok(own.get().unwrap().stop().await?) }
    });
    let worker = own.get_or_init(|| worker);
    queue.send_many(numbers(3)).await.unwrap();
    within(ms(5000), worker.wait()).await.unwrap();
    assert_eq!(counts(&queue).await, [2, 0, 0, 0]);
}
