use std::collections::{HashMap, HashSet};

use ErrorKind::*;
use futures_util::future::join_all;

use crate::support::*;

fn split(client: &Client, count: usize) -> Queue {
    split_with(client, count, QueueOptions::default())
}

fn split_with(client: &Client, count: usize, options: QueueOptions) -> Queue {
    client.queue_with("q", options.partitions(count)).unwrap()
}

fn in_group(group: &str, body: impl ToString) -> Outgoing {
    Outgoing::new(body.to_string(), SendOptions::default().group(group))
}

fn sorted(mut texts: Vec<String>) -> Vec<String> {
    texts.sort_by_key(|text| text.parse::<usize>().unwrap());
    texts
}

#[tokio::test]
async fn messages_spread_evenly_over_the_shards_and_a_lost_shard_holds_up_no_other() {
    let deployment = Deployment::start("cluster");
    let client = connect(&deployment.url).await.unwrap();
    let queue = split(&client, 6);
    queue.send_many(numbers(600)).await.unwrap();
    for number in 600..660 {
        queue.send(number.to_string()).await.unwrap();
    }
    for shard in &deployment.servers[..3] {
        let lists = shard.ask("SCAN 0 COUNT 1000 TYPE list");
        let lengths =
            lists.lines().filter(|line| line.contains('q')).map(|key| shard.ask(&format!("LLEN {key}")));
        assert_eq!(lengths.collect::<Vec<_>>(), [":110\r\n"; 2]);
    }

    let away = (deployment.primary_of("q").unwrap() + 1) % 3;
    deployment.servers[away].ask("CLIENT PAUSE 60000 WRITE");
    let (worker, log) = consume(&queue, 1, succeed);
    assert_eq!(log.first(440).await.len(), 440);
    deployment.servers[away].ask("CLIENT UNPAUSE");
    assert_eq!(sorted(log.first(660).await), numbers(660));
    worker.stop().await.unwrap();
}

#[tokio::test]
async fn groups_keep_their_order_and_a_drained_queue_leaves_no_keys() {
    let rig = Rig::new().await;
    let (queue, running) = (split(&rig.client, 8), Log::new());
    // These workers are not told of the partitions, and start before there are any.
    let workers = [(); 2].map(|()| {
        let running = running.clone();
        let handler = move |message: Message| {
            let running = running.clone();
            async move {
                running.push(text(&message));
                tokio::task::yield_now().await;
                running.push(text(&message));
                Ok(())
            }
        };
        consume(&rig.direct().queue("q").unwrap(), 4, handler).0
    });
    let ids = queue.send_many((0..600).map(|n| in_group(&format!("g{}", n % 30), n))).await.unwrap();
    assert_eq!(ids.iter().collect::<HashSet<_>>().len(), 600);
    let mut by_group = HashMap::<_, Vec<usize>>::new();
    for number in running.first(1200).await.iter().map(|text| text.parse::<usize>().unwrap()) {
        by_group.entry(number % 30).or_default().push(number);
    }
    for (group, seen) in by_group {
        assert_eq!(seen, (group..600).step_by(30).flat_map(|n| [n, n]).collect::<Vec<_>>());
    }
    for worker in workers {
        worker.stop().await.unwrap();
    }
    rig.assert_only_expiring_keys().await;
}

#[tokio::test]
async fn a_busy_partition_does_not_starve_the_others() {
    let rig = Rig::new().await;
    let queue = split(&rig.client, 4);
    rig.call(&format!("RPUSH q{}", " busy".repeat(2000))).await;
    let slow = async |_| {
        sleep(ms(12)).await;
        Ok(())
    };
    let (_worker, log) = consume(&queue, 1, slow);
    log.first(3).await;
    queue.send_many(["quiet"; 12]).await.unwrap();
    let before = log.all().len();
    // A quarter of them are behind the busy ones.
    until(async || log.all().iter().filter(|text| *text == "quiet").count() == 9).await;
    assert!(log.all().len() - before < 100, "{:?}", log.all());
}

#[tokio::test]
async fn slow_jobs_are_not_hoarded_from_several_partitions() {
    let rig = Rig::new().await;
    let queue = split(&rig.client, 8);
    queue.send_many(numbers(16)).await.unwrap();
    let (_first, first) = consume(&queue, 2, hang);
    first.first(2).await;
    await_counts(&queue, [14, 2, 0, 0]).await;
    let (_second, second) = consume(&queue, 1, succeed);
    assert_eq!(second.first(14).await.len(), 14);
}

#[tokio::test]
async fn senders_that_disagree_on_the_count_are_refused_until_it_is_drained() {
    let rig = Rig::new().await;
    let (four, two, plain) = (split(&rig.client, 4), split(&rig.client, 2), split(&rig.client, 1));
    plain.send(in_group("g", "before")).await.unwrap();
    assert_fails(four.send("x").await, InvalidArgument, "drain it first");
    assert_eq!(plain.purge().await.unwrap(), 1);

    four.send_many(numbers(4)).await.unwrap();
    for wrong in [&two, &two, &plain] {
        assert_fails(wrong.send("x").await, InvalidArgument, "it has 4 partitions");
    }
    let committing = rig.client.transaction(async |_, write| Ok::<_, Error>(_ = write.send(&plain, "x")));
    assert_fails(committing.await, InvalidArgument, "it has 4 partitions");
    assert_eq!(two.purge().await.unwrap(), 4);
    rig.assert_only_expiring_keys().await;

    rig.client.transaction(async |_, write| Ok::<_, Error>(_ = write.send(&two, "x"))).await.unwrap();
    assert_eq!((counts(&plain).await, plain.activity().await.unwrap().partitions), ([1, 0, 0, 0], 2));
    for (count, options) in [(0, QueueOptions::default()), (4, QueueOptions::default().max_length(3))] {
        assert_fails(rig.client.queue_with("q", options.partitions(count)), InvalidArgument, "partitions");
    }
}

#[tokio::test]
async fn every_call_covers_all_partitions_without_being_told_of_them() {
    let rig = Rig::new().await;
    let (queue, untold) = (split(&rig.client, 5), rig.client.queue("q").unwrap());
    untold.pause().await.unwrap();
    let bodies: Vec<_> = numbers(20).iter().map(|number| format!("{number:0>600}")).collect();
    queue.send_many(bodies.clone()).await.unwrap();
    assert!(nothing_to_receive(&untold).await && untold.stats().await.unwrap().paused);
    let peeked = untold.peek(100).await.unwrap();
    assert_eq!(sorted(peeked.iter().map(|one| one.body.text().unwrap().into()).collect()), bodies);
    untold.resume().await.unwrap();

    for _ in 0..20 {
        untold.receive(Duration::ZERO).await.unwrap().unwrap().dead_letter("no").await.unwrap();
    }
    assert!(nothing_to_receive(&untold).await);
    let (mut listed, mut after) = (Vec::new(), None::<String>);
    while let page @ [.., last] = &untold.dead_letters(3, after.as_deref()).await.unwrap()[..] {
        listed.extend(page.iter().map(|letter| letter.body.text().unwrap().to_owned()));
        after = Some(last.death.clone().unwrap().cursor);
    }
    assert_eq!(sorted(listed), bodies);
    assert_eq!(untold.redrive().await.unwrap(), 20);

    for key in numbers(10) {
        let later = SendOptions::default().delay(LONG).dedupe_key(key);
        let id = queue.send_with("x", later.clone()).await.unwrap();
        assert_eq!(queue.send_with("x", later).await.unwrap(), id);
        assert!(untold.cancel(id).await.unwrap() && !untold.cancel(id).await.unwrap());
    }
    assert_eq!((untold.purge().await.unwrap(), counts(&untold).await), (20, [0; 4]));
    rig.assert_only_expiring_keys().await;
}

#[tokio::test]
async fn limits_bind_the_whole_queue() {
    let rig = Rig::new().await;
    let queue = split_with(&rig.client, 4, QueueOptions::default().max_length(10).rate_limit(6, LONG * 2));
    let full = assert_fails(queue.send_many(numbers(12)).await, QueueFull, "max_length of 10");
    assert_eq!(counts(&queue).await[0], full.sent() as u64);
    for _ in 0..16 {
        drop(queue.send("x").await);
    }
    assert_eq!(counts(&queue).await, [10, 0, 0, 0]);
    // One at a time, a slow partition's claim could be one too many, and it would count against the rate.
    let _held = join_all((0..6).map(|_| next(&queue))).await;
    assert!(nothing_to_receive(&queue).await);
}

#[tokio::test]
async fn slow_claims_are_not_given_back_while_callers_wait_for_them() {
    let rig = Rig::warm().await;
    split(&rig.client, 4).send_many(numbers(12)).await.unwrap();
    // Each partition has one claim to spend.
    let queue = split_with(&rig.proxied(LONG).await, 4, QueueOptions::default().rate_limit(4, LONG * 2));
    let slow = rig.proxy.trap(":receipt:", Fault::DelayReply);
    let all_have_claimed = async {
        sprung(&slow).await;
        until(async || counts(&split(&rig.client, 4)).await[1] == 4).await;
        slow.release();
    };
    let (messages, ()) = tokio::join!(join_all((0..4).map(|_| next(&queue))), all_have_claimed);
    assert_eq!(messages.iter().map(text).collect::<HashSet<_>>().len(), 4);
}

#[tokio::test]
async fn a_dead_workers_messages_return_from_every_partition_with_no_attempt_spent() {
    let rig = Rig::warm().await;
    let brief = QueueOptions::default().lease(ms(1000));
    let queue = split(&rig.client, 4);
    queue.send_many(numbers(4)).await.unwrap();
    let (_doomed, log) = consume(&split_with(&rig.proxied(LONG).await, 4, brief), 4, hang);
    log.first(4).await;
    rig.proxy.cut(true);
    for _ in 0..4 {
        let message = next(&queue).await;
        assert_eq!(message.attempt(), 1);
        message.ack().await.unwrap();
    }
}

#[tokio::test]
async fn a_send_that_fails_in_one_partition_says_that_later_messages_got_in() {
    let rig = Rig::single().await;
    let queue = split(&rig.client, 2);
    rig.call("SET q taken").await;
    // Of two calls, one starts at the partition that fails.
    let mut failures = Vec::new();
    for _ in 0..2 {
        let error = queue.send_many(numbers(4)).await.unwrap_err();
        failures.push((error.sent(), error.kind(), error.message().contains("2 later messages")));
        drop(queue.send("x").await);
    }
    failures.sort_by_key(|failure| failure.0);
    assert_eq!(failures, [(0, OutcomeUnknown, true), (2, ServerError, false)]);
}

#[tokio::test]
async fn a_monitor_finds_queues_and_sees_their_activity() {
    let rig = Rig::new().await;
    let client = Client::new(rig.url(), ClientOptions::default().namespace("a*:")).unwrap();
    let (queue, waiting) = (split(&client, 3), client.queue("{odd}:name").unwrap());
    rig.call("RPUSH a*:list x").await;
    rig.client.queue("ab:other").unwrap().send("x").await.unwrap();
    waiting.send("x").await.unwrap();
    client.queue("paused").unwrap().pause().await.unwrap();
    queue.send_many(numbers(6)).await.unwrap();
    assert_eq!(client.queue_names().await.unwrap(), ["paused", "q", "{odd}:name"]);

    next(&queue).await.ack().await.unwrap();
    let _held = [next(&queue).await, next(&queue).await];
    until(async || queue.activity().await.unwrap().oldest >= Some(ms(20))).await;
    let Activity { stats, workers, done, partitions, .. } = queue.activity().await.unwrap();
    assert_eq!((stats.ready, stats.active, workers, done, partitions), (3, 2, 1, 1, 3));
}

#[tokio::test]
async fn a_batch_that_loses_one_partitions_lease_acks_nothing_of_another() {
    let rig = Rig::single().await;
    let queue = rig.client.queue_with("q", QueueOptions::default().partitions(2).lease(ms(1500))).unwrap();
    let (given_up, handled) = (Log::new(), Log::new());
    let logs = (given_up.clone(), handled.clone());
    let _worker = queue.consume_batch(ConsumeOptions::default(), 50, move |job| {
        let (given_up, handled) = logs.clone();
        async move {
            if given_up.all().is_empty() && job.iter().any(|one| text(one) != text(&job[0])) {
                job.iter().for_each(|one| given_up.push(one.id()));
                futures_util::future::select_all(job.iter().map(|one| Box::pin(one.ended()))).await;
            } else {
                job.iter().for_each(|one| handled.push(one.id()));
            }
            Ok(())
        }
    });
    // Each half of a call goes to one partition, the same every time.
    let halves = [["a"; 100], ["b"; 100]].concat();
    until(async || queue.send_many(halves.clone()).await.map(|_| !given_up.all().is_empty()).unwrap()).await;
    rig.call("DEL redkit:{q}:claims").await;
    until(async || given_up.all().iter().any(|id| handled.all().contains(id))).await;
}
