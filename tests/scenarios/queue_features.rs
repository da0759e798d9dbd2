use std::collections::HashMap;
use std::time::SystemTime;

use ErrorKind::*;

use crate::support::*;

fn options() -> SendOptions {
    SendOptions::default()
}

async fn drain(queue: &Queue) -> Vec<String> {
    let mut texts = Vec::new();
    while let Some(message) = queue.receive(Duration::ZERO).await.unwrap() {
        texts.push(text(&message));
        message.ack().await.unwrap();
    }
    texts
}

#[tokio::test]
async fn a_delay_or_a_set_time_is_never_early_and_needs_no_poll() {
    let rig = Rig::new().await;
    let queue = rig.client.queue("q").unwrap();
    let (_worker, log) = consume(&queue, 1, succeed);
    // Polling alone would take eighteen seconds.
    within(ms(10_000), async {
        for round in 0..20 {
            let due = SystemTime::now() + ms(60);
            queue
                .send_with("x", if round % 2 == 0 { options().delay(ms(60)) } else { options().at(due) })
                .await
                .unwrap();
            log.first(round + 1).await;
            assert!(SystemTime::now() >= due);
        }
    })
    .await;
}

#[tokio::test]
async fn a_delay_longer_than_the_lease_delivers_once() {
    let rig = Rig::new().await;
    let queue = rig.client.queue_with("q", QueueOptions::default().lease(ms(1000))).unwrap();
    let workers = [(); 2].map(|()| consume(&queue, 2, succeed));
    queue.send_with("x", options().delay(ms(2500))).await.unwrap();
    assert_eq!(counts(&queue).await, [0, 0, 1, 0]);
    await_counts(&queue, [0; 4]).await;
    assert_eq!(workers.iter().flat_map(|(_, log)| log.all()).collect::<Vec<_>>(), ["x"]);
}

#[tokio::test]
async fn a_hundred_thousand_messages_fall_due_die_and_are_redriven_in_slices() {
    let rig = Rig::new().await;
    let queue = rig.client.queue("q").unwrap();
    let at = SystemTime::now() + ms(500);
    queue
        .send_many(numbers(100_000).into_iter().map(|number| Outgoing::new(number, options().at(at))))
        .await
        .unwrap();
    let (worker, _) = consume(&queue, 1, async |_| Err(Failure::DeadLetter("no".into())));
    await_counts(&queue, [0, 0, 0, 100_000]).await;
    worker.stop().await.unwrap();
    let before = rig.script_calls();
    assert_eq!(queue.redrive().await.unwrap(), 100_000);
    assert!(rig.script_calls() - before >= 390);
    assert_eq!(queue.purge().await.unwrap(), 100_000);
    rig.assert_only_expiring_keys().await;
}

#[tokio::test]
async fn higher_priorities_go_first_and_equal_ones_in_order() {
    let rig = Rig::new().await;
    let queue = rig.client.queue("q").unwrap();
    for (body, priority) in [("0a", 0), ("1a", 1), ("9a", 9), ("1b", 1), ("0b", 0), ("9b", 9)] {
        queue.send_with(body, options().priority(priority)).await.unwrap();
    }
    next(&queue).await.rollback().await.unwrap();
    let expected = ["9a", "9b", "1a", "1b", "0a", "0b"];
    let peeked: Vec<_> = queue.peek(5).await.unwrap().into_iter().map(|message| message.body).collect();
    assert_eq!(peeked, expected.map(Body::from)[..5]);
    assert_eq!(drain(&queue).await, expected);
}

#[tokio::test]
async fn a_dedupe_key_holds_while_its_message_lives_or_for_its_window() {
    let rig = Rig::new().await;
    let queue = rig.client.queue("q").unwrap();
    let send = async |options| queue.send_with("large".repeat(200), options).await.unwrap();
    let plain = || options().dedupe_key("{a}:line");
    let first = send(plain()).await;
    assert_eq!(send(plain()).await, first);
    let running = next(&queue).await;
    assert_eq!(send(plain()).await, first);
    running.ack().await.unwrap();

    let windowed = send(plain().dedupe_window(ms(2000))).await;
    assert_ne!(windowed, first);
    assert_eq!(drain(&queue).await.len(), 1);
    assert_eq!(send(plain()).await, windowed);
    until(async || send(plain()).await != windowed).await;
    assert_eq!(drain(&queue).await.len(), 1);
    rig.assert_only_expiring_keys().await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_group_runs_one_at_a_time_in_order_across_workers_and_retries() {
    let rig = Rig::new().await;
    let settings = QueueOptions::default().backoff(ms(2));
    let queue = rig.client.queue_with("q", settings.clone()).unwrap();
    let messages = (0..2000)
        .map(|index| Outgoing::new((index / 20).to_string(), options().group((index % 20).to_string())));
    queue.send_many(messages).await.unwrap();
    let events = Log::new();
    let _workers = [(); 3].map(|()| {
        let events = events.clone();
        consume(&rig.direct().queue_with("q", settings.clone()).unwrap(), 8, move |message| {
            let events = events.clone();
            async move {
                let event = (message.group().unwrap().to_owned(), text(&message).parse::<usize>()?);
                events.push(event.clone());
                tokio::task::yield_now().await;
                events.push(event.clone());
                if event.1 % 10 == 3 && message.attempt() == 1 { Err(Failure::Retry(None)) } else { Ok(()) }
            }
        })
    });
    await_counts(&queue, [0; 4]).await;
    let mut by_group = HashMap::<_, Vec<_>>::new();
    events.all().into_iter().for_each(|(group, turn)| by_group.entry(group).or_default().push(turn));
    let expected: Vec<_> = (0..100).flat_map(|turn| vec![turn; if turn % 10 == 3 { 4 } else { 2 }]).collect();
    assert!(by_group.len() == 20 && by_group.values().all(|turns| *turns == expected));
    rig.assert_only_expiring_keys().await;
}

#[tokio::test]
async fn groups_take_turns() {
    let rig = Rig::new().await;
    let queue = rig.client.queue("q").unwrap();
    queue
        .send_many(
            ["a1", "a2", "a3", "b1", "b2", "c1"].map(|body| Outgoing::new(body, options().group(&body[..1]))),
        )
        .await
        .unwrap();
    assert_eq!(drain(&queue).await, ["a1", "b1", "c1", "a2", "b2", "a3"]);
}

#[tokio::test]
async fn a_full_queue_refuses_or_makes_the_producer_wait() {
    let rig = Rig::new().await;
    let queue = rig.client.queue_with("q", QueueOptions::default().max_length(3)).unwrap();
    queue.send_with("delayed ones count", options().delay(LONG)).await.unwrap();
    assert_eq!(assert_fails(queue.send_many(numbers(5)).await, QueueFull, "max_length of 3").sent(), 2);
    assert_fails(queue.send_with(vec![0; 1000], options().wait(ms(50))).await, QueueFull, "\"q\"");
    assert_eq!(rig.keys("*:bodies:*").await, [""; 0]);

    let (_worker, log) = consume(&queue, 1, succeed);
    queue
        .send_many(
            numbers(50).split_off(2).into_iter().map(|number| Outgoing::new(number, options().wait(LONG))),
        )
        .await
        .unwrap();
    assert_eq!(log.first(50).await, numbers(50));
}

#[tokio::test]
async fn too_many_rollbacks_make_a_message_dead() {
    let rig = Rig::new().await;
    let queue = rig.client.queue_with("q", QueueOptions::default().max_rollbacks(2)).unwrap();
    queue.send("x").await.unwrap();
    let (_worker, log) = consume(&queue, 1, async |_| Err(Failure::Rollback));
    await_counts(&queue, [0, 0, 0, 1]).await;
    assert_eq!(log.all().len(), 3);
}

#[tokio::test]
async fn a_handler_past_its_time_limit_is_signalled_and_has_failed() {
    let rig = Rig::new().await;
    let queue = rig.client.queue_with("q", QueueOptions::default().max_attempts(2).backoff(ms(1))).unwrap();
    queue.send("x").await.unwrap();
    let _worker = queue.consume(ConsumeOptions::default().time_limit(ms(50)), hang).unwrap();
    await_counts(&queue, [0, 0, 0, 1]).await;
    let letter = queue.dead_letters(1, None).await.unwrap().remove(0);
    assert!(letter.attempts == 2 && letter.death.unwrap().error.contains("time limit"));
}

#[tokio::test]
async fn dead_letters_page_redrive_and_purge_with_their_bodies() {
    let rig = Rig::new().await;
    let queue = rig.client.queue("q").unwrap();
    let bodies: Vec<_> = numbers(25).iter().map(|number| number.repeat(600)).collect();
    let kill_all = async || {
        let (worker, _) = consume(&queue, 1, async |message| {
            assert_eq!((message.attempt(), message.headers()), (1, &[("trace".into(), "7".into())][..]));
            Err(Failure::DeadLetter("why".into()))
        });
        await_counts(&queue, [0, 0, 0, 25]).await;
        worker.stop().await.unwrap();
    };
    queue
        .send_many(
            bodies.iter().map(|body| Outgoing::new(&**body, options().group("g").header("trace", "7"))),
        )
        .await
        .unwrap();
    kill_all().await;
    assert_eq!(queue.redrive().await.unwrap(), 25);
    kill_all().await;

    let (mut listed, mut cursor) = (Vec::new(), None);
    while let page @ [_, ..] = &queue.dead_letters(10, cursor.as_deref()).await.unwrap()[..] {
        listed.extend(page.iter().map(|letter| letter.body.text().unwrap().to_owned()));
        cursor = page.last().map(|letter| letter.death.clone().unwrap().cursor);
    }
    assert_eq!(listed, bodies);
    assert_fails(queue.dead_letters(10, Some("+")).await, InvalidArgument, "cursor");
    assert_eq!(queue.purge_dead().await.unwrap(), 25);
    rig.assert_only_expiring_keys().await;
}

#[tokio::test]
async fn retention_deletes_old_dead_letters() {
    let rig = Rig::new().await;
    let queue = rig.client.queue_with("q", QueueOptions::default().dead_retention(ms(1000))).unwrap();
    queue.send("large".repeat(200)).await.unwrap();
    let (started, _worker) =
        (Instant::now(), consume(&queue, 1, async |_| Err(Failure::DeadLetter("why".into()))));
    await_counts(&queue, [0; 4]).await;
    assert!(started.elapsed() > ms(950));
    rig.assert_only_expiring_keys().await;
}

#[tokio::test]
async fn a_paused_queue_takes_sends_and_delivers_nothing() {
    let rig = Rig::new().await;
    let queue = rig.client.queue("q").unwrap();
    queue.pause().await.unwrap();
    let (_worker, log) = consume(&queue, 1, succeed);
    queue.send("x").await.unwrap();
    assert!(queue.receive(ms(300)).await.unwrap().is_none() && log.all().is_empty());
    assert!(queue.stats().await.unwrap().paused && rig.script_calls() < 20);
    queue.resume().await.unwrap();
    log.first(1).await;
}

#[tokio::test]
async fn a_rate_limit_is_shared_by_all_workers() {
    let rig = Rig::new().await;
    let limited = || rig.direct().queue_with("q", QueueOptions::default().rate_limit(10, ms(400))).unwrap();
    limited().send_many(numbers(40)).await.unwrap();
    let (started, times) = (Instant::now(), Log::new());
    let _workers = [(); 3].map(|()| {
        let times = times.clone();
        consume(&limited(), 4, move |message| {
            times.push(started.elapsed());
            succeed(message)
        })
    });
    for (index, time) in times.first(40).await.into_iter().enumerate() {
        assert!(time >= ms(400) * (index / 10) as u32, "delivery {index} came after {time:?}");
    }
    assert!(rig.script_calls() < 400);
}

#[tokio::test]
async fn a_batch_handler_gives_each_message_its_own_outcome() {
    let rig = Rig::new().await;
    let queue = rig.client.queue("q").unwrap();
    queue.send_many(numbers(250)).await.unwrap();
    let sizes = Log::new();
    let seen = sizes.clone();
    let handler = move |batch: Vec<Message>| {
        seen.push(batch.len());
        async move {
            for message in batch {
                match &*text(&message) {
                    "7" => message.dead_letter("seven").await?,
                    "8" => message.retry(Some(LONG)).await?,
                    _ => {}
                }
            }
            Ok(())
        }
    };
    let _worker = queue.consume_batch(ConsumeOptions::default(), 100, handler).unwrap();
    await_counts(&queue, [0, 0, 1, 1]).await;
    assert!(sizes.all()[0] == 100 && sizes.all().iter().sum::<usize>() == 250, "{:?}", sizes.all());
}

#[tokio::test]
async fn claiming_ahead_is_bounded_in_bytes() {
    let rig = Rig::single().await;
    let queue = rig.client.queue("q").unwrap();
    queue.send_many(numbers(3000).into_iter().chain(vec!["x".repeat(1 << 20); 100])).await.unwrap();
    let sent_by_server = async || -> u64 {
        let stats = rig.call("INFO stats").await;
        stats
            .as_str()
            .unwrap()
            .lines()
            .find_map(|line| line.strip_prefix("total_net_output_bytes:")?.parse().ok())
            .unwrap()
    };
    let (_worker, log) =
        consume(
            &queue,
            1,
            async |message| if message.data().len() > 9 { hang(message).await } else { Ok(()) },
        );
    log.first(3001).await;
    await_counts(&queue, [99, 1, 0, 0]).await;
    assert!(sent_by_server().await < 20 << 20);
}
