use ErrorKind::*;

use crate::support::*;

/// Appears in sends, and in a consumer's exchanges.
const RECEIPT: &str = ":receipt:";
const FAULTS: [Fault; 3] = [Fault::LoseReply, Fault::Silence, Fault::DelayRequest];

/// Runs `work` with its first request struck by `fault`. A delayed request arrives after the work is done.
async fn despite<T>(rig: &Rig, fault: Fault, work: impl AsyncFnOnce() -> T) -> T {
    let trap = rig.proxy.trap(RECEIPT, fault);
    let result = work().await;
    assert!(trap.has_sprung());
    if fault == Fault::DelayRequest {
        trap.release();
    }
    result
}

#[tokio::test]
async fn a_send_whose_reply_is_lost_makes_one_message() {
    let rig = Rig::warm().await;
    let queue = rig.proxied(ms(2000)).await.queue("q").unwrap();
    for fault in FAULTS {
        for body in ["small".to_owned(), "large".repeat(200)] {
            let id = despite(&rig, fault, async || queue.send(body.clone()).await.unwrap()).await;
            let direct = rig.client.queue("q").unwrap();
            assert_eq!(counts(&direct).await, [1, 0, 0, 0]);
            for key in rig.keys("*:bodies:*").await {
                assert_eq!(rig.int(&format!("PTTL {key}")).await, -1);
            }
            let message = next(&direct).await;
            assert_eq!((message.id(), text(&message)), (id, body));
            message.ack().await.unwrap();
        }
    }
}

#[tokio::test]
async fn a_send_that_arrives_after_its_message_was_consumed_does_nothing() {
    let rig = Rig::warm().await;
    let (queue, direct) = (rig.proxied(ms(1000)).await.queue("q").unwrap(), rig.client.queue("q").unwrap());
    for after_its_receipt_has_gone in [false, true] {
        let trap = rig.proxy.trap(RECEIPT, Fault::DelayRequest);
        queue.send_many(numbers(1)).await.unwrap();
        queue.send("a later one").await.unwrap();
        assert_eq!(direct.purge().await.unwrap(), 2);
        if after_its_receipt_has_gone {
            until(async || rig.keys("*").await.is_empty()).await;
        }
        trap.release();
        assert_eq!(counts(&direct).await, [0; 4]);
    }
}

#[tokio::test]
async fn lost_replies_to_claims_and_outcomes_lose_nothing_and_spend_nothing() {
    let rig = Rig::warm().await;
    let (queue, direct) = (rig.proxied(ms(2000)).await.queue("q").unwrap(), rig.client.queue("q").unwrap());
    for fault in FAULTS {
        direct.send_many(numbers(2)).await.unwrap();
        let message = despite(&rig, fault, async || next(&queue).await).await;
        assert_eq!((text(&message), counts(&direct).await), ("0".into(), [1, 1, 0, 0]));

        despite(&rig, fault, async || message.rollback().await.unwrap()).await;
        assert_eq!(counts(&direct).await, [2, 0, 0, 0]);

        let message = next(&queue).await;
        assert_eq!((text(&message), message.attempt(), message.rollbacks()), ("0".into(), 1, 1));
        despite(&rig, fault, async || message.ack().await.unwrap()).await;
        assert_eq!(direct.purge().await.unwrap(), 1);
        assert_eq!(counts(&direct).await, [0; 4]);
    }
}

#[tokio::test]
async fn a_claim_that_arrives_after_its_repeat_found_nothing_takes_nothing() {
    let rig = Rig::warm().await;
    let (queue, direct) = (rig.proxied(LONG).await.queue("q").unwrap(), rig.client.queue("q").unwrap());
    despite(&rig, Fault::DelayRequest, async || {
        assert!(nothing_to_receive(&queue).await);
        direct.send("x").await.unwrap();
    })
    .await;
    assert_eq!(counts(&direct).await, [1, 0, 0, 0]);
}

#[tokio::test]
async fn a_worker_under_constant_faults_handles_each_message_once_in_order() {
    let rig = Rig::warm().await;
    let direct = rig.client.queue("q").unwrap();
    direct.send_many(numbers(20_000)).await.unwrap();
    let queue = rig.proxied(ms(2000)).await.queue("q").unwrap();
    let mut trap = rig.proxy.trap(RECEIPT, Fault::Silence);
    let (worker, log) = consume(&queue, 1, succeed);
    let mut at_last_fault = [0; 4];
    until(async || {
        let now = counts(&direct).await;
        // Only after progress, or every repeat of one exchange could be lost too.
        if trap.has_sprung() && now != at_last_fault {
            (trap, at_last_fault) = (rig.proxy.trap(RECEIPT, Fault::LoseReply), now);
        }
        now == [0; 4]
    })
    .await;
    worker.stop().await.unwrap();
    assert!(log.all() == numbers(20_000));
}

#[tokio::test]
async fn a_late_outcome_is_refused_and_the_new_owner_is_untouched() {
    let rig = Rig::warm().await;
    let options = QueueOptions::default().lease(ms(1000));
    let (queue, direct) =
        (rig.proxied(ms(1000)).await.queue_with("q", options).unwrap(), rig.client.queue("q").unwrap());
    direct.send_many(numbers(2)).await.unwrap();
    let stale = [next(&queue).await, next(&queue).await];
    rig.proxy.cut(true);
    let fresh = [next(&direct).await, next(&direct).await];
    assert!(!stale[0].held() && stale[0].ended().await);
    assert_eq!(
        fresh.each_ref().map(|message| (message.id(), message.attempt())),
        stale.each_ref().map(|old| (old.id(), 1))
    );

    rig.proxy.cut(false);
    assert_fails(stale[0].ack().await, LockLost, "no longer held");
    assert_fails(stale[1].rollback().await, LockLost, "no longer held");
    assert!(nothing_to_receive(&queue).await);
    assert_eq!(counts(&direct).await, [0, 2, 0, 0]);
    fresh[0].ack().await.unwrap();
}

#[tokio::test]
async fn a_handler_that_gave_up_on_a_lapsed_lease_does_not_ack() {
    let rig = Rig::warm().await;
    let queue = rig.proxied(ms(1000)).await.queue_with("q", QueueOptions::default().lease(ms(1000))).unwrap();
    queue.send("x").await.unwrap();
    let (_worker, log) = consume(&queue, 1, hang);
    log.first(1).await;
    rig.proxy.cut(true);
    sleep(ms(1200)).await;
    rig.proxy.cut(false);
    assert_eq!(log.first(2).await, ["x", "x"]);
}

#[tokio::test]
async fn a_message_that_kills_its_consumers_ends_dead_and_its_neighbours_spend_nothing() {
    let rig = Rig::warm().await;
    let options = QueueOptions::default().lease(ms(1000)).max_attempts(2);
    let direct = rig.client.queue("q").unwrap();
    direct.send_many(numbers(300)).await.unwrap();
    let (done, mut deaths) = (Log::new(), 0);
    while counts(&direct).await != [0, 0, 0, 1] {
        // Cutting a consumer off for good is, to the server, its death.
        let proxy = std::sync::Arc::new(Proxy::start(rig.deployment.servers[0].port));
        let queue = connect(&proxy.url()).await.unwrap().queue_with("q", options.clone()).unwrap();
        let finished = done.clone();
        let (_worker, log) = consume(&queue, 4, move |message| {
            let (proxy, finished) = (proxy.clone(), finished.clone());
            async move {
                if text(&message) == "150" {
                    proxy.cut(true);
                    return hang(message).await;
                }
                finished.push((text(&message), message.attempt()));
                Ok(())
            }
        });
        let killed = || log.all().contains(&"150".into());
        until(async || killed() || counts(&direct).await == [0, 0, 0, 1]).await;
        deaths += usize::from(killed());
    }
    assert!((2..=4).contains(&deaths), "{deaths} deaths");
    let done = done.all();
    assert!(done.iter().all(|(_, attempt)| *attempt == 1));
    assert_eq!(done.iter().collect::<std::collections::HashSet<_>>().len(), 299);
    assert_eq!(direct.dead_letters(9, None).await.unwrap()[0].body, "150".into());
}

#[tokio::test]
async fn workers_resume_after_a_restart_and_delays_still_fire() {
    let mut rig = Rig::single().await;
    let queue = rig.client.queue("q").unwrap();
    let (_worker, log) = consume(&queue, 1, succeed);
    rig.server().restart();
    queue.send("after an empty restart").await.unwrap();
    log.first(1).await;
    await_counts(&queue, [0; 4]).await;

    queue.send_with("after a full one", SendOptions::default().delay(ms(1500))).await.unwrap();
    rig.call("SAVE").await;
    rig.server().restart();
    assert_eq!(log.first(2).await, ["after an empty restart", "after a full one"]);
}

#[tokio::test]
async fn stop_returns_when_the_server_is_down_and_strands_nothing() {
    let rig = Rig::warm().await;
    let queue = rig.proxied(LONG).await.queue_with("q", QueueOptions::default().lease(ms(1500))).unwrap();
    queue.send("x").await.unwrap();
    let (worker, log) = consume(&queue, 1, hang);
    log.first(1).await;
    rig.proxy.cut(true);
    within(ms(4000), worker.stop_within(ms(200))).await.unwrap();
    assert_eq!(text(&next(&rig.client.queue("q").unwrap()).await), "x");
}

#[tokio::test]
async fn on_a_full_server_sends_fail_clearly_and_workers_drain() {
    let rig = Rig::single().await;
    let queue = rig.client.queue_with("q", QueueOptions::default().backoff(ms(1))).unwrap();
    queue.send_many(numbers(2000)).await.unwrap();
    rig.call("CONFIG SET maxmemory 1").await;
    let grouped = Outgoing::new("x", SendOptions::default().group("g"));
    for message in ["x".into(), vec![0; 1000].into(), grouped] {
        assert_eq!(assert_fails(queue.send(message).await, ServerError, "memory").server_code(), Some("OOM"));
    }
    let fails_once =
        async |message: Message| if message.attempt() == 1 { Err(Failure::Retry(None)) } else { Ok(()) };
    let (_worker, log) = consume(&queue, 4, fails_once);
    await_counts(&queue, [0; 4]).await;
    assert_eq!(log.all().len(), 4000);
    rig.assert_only_expiring_keys().await;
}

#[tokio::test]
async fn a_bulk_send_that_fails_midway_says_how_far_it_got() {
    let rig = Rig::warm().await;
    let queue = rig.proxied(ms(1000)).await.queue("q").unwrap();
    let trap = rig.proxy.trap("in the third slice", Fault::Silence);
    let messages = (0..3000).map(|index| if index == 2048 { "in the third slice" } else { "x" });
    let cut = async {
        sprung(&trap).await;
        rig.proxy.cut(true);
    };
    let error =
        assert_fails(tokio::join!(queue.send_many(messages), cut).0, OutcomeUnknown, "first 2048 of 3000");
    assert_eq!(error.sent() as i64, rig.int("LLEN q").await);
}

#[tokio::test]
async fn a_dedupe_key_makes_an_unknown_outcome_safe_to_repeat() {
    let rig = Rig::warm().await;
    let queue = rig.proxied(ms(1000)).await.queue("q").unwrap();
    let send = || queue.send_with("x", SendOptions::default().dedupe_key("invoice:7"));
    let trap = rig.proxy.trap(RECEIPT, Fault::DelayReply);
    let cut = async {
        sprung(&trap).await;
        rig.proxy.cut(true);
    };
    assert_fails(tokio::join!(send(), cut).0, OutcomeUnknown, "no reply");
    rig.proxy.cut(false);
    let id = send().await.unwrap();
    assert_eq!((counts(&queue).await, next(&queue).await.id()), ([1, 0, 0, 0], id));
}

#[tokio::test]
async fn threads_that_send_do_not_wait_for_each_others_replies() {
    let rig = Rig::warm().await;
    let (queue, direct) = (rig.proxied(LONG).await.queue("q").unwrap(), rig.client.queue("q").unwrap());
    let threads = std::sync::Arc::new(redkit::seam::Blocking::default());
    let send = || {
        let (threads, op) = (threads.clone(), redkit::seam::op::send(&queue, "x".into()));
        tokio::task::spawn_blocking(move || threads.finish(op).map(drop).unwrap())
    };
    send().await.unwrap();
    let (trap, mut sends) = (rig.proxy.trap(RECEIPT, Fault::DelayReply), Vec::new());
    for ready in 2..=4 {
        sends.push(send());
        until(async || counts(&direct).await[0] == ready).await;
    }
    trap.release();
    for send in sends {
        send.await.unwrap();
    }
    tokio::task::spawn_blocking(|| drop(threads)).await.unwrap();
}

/// Starts each send once the server has seen those before it, and keeps back all their replies. Then these are
/// lost, or let through.
async fn send_overlapping(rig: &Rig, queue: &Queue, bodies: &[String], lose: bool) -> Vec<Result<MessageId>> {
    let (trap, mut sends) = (rig.proxy.trap(RECEIPT, Fault::DelayReply), Vec::new());
    for body in bodies {
        let (before, queue, body) = (rig.script_calls(), queue.clone(), body.clone());
        sends.push(tokio::spawn(async move { queue.send(body).await }));
        until(async || rig.script_calls() > before).await;
    }
    // Only the first reply has left the server's socket, and so it alone gets through.
    rig.proxy.cut(lose);
    trap.release();
    until(async || sends[0].is_finished()).await;
    rig.proxy.cut(false);
    if lose {
        rig.call("CLIENT KILL TYPE normal").await;
    }
    futures_util::future::try_join_all(sends).await.unwrap()
}

#[tokio::test]
async fn sends_that_are_under_way_together_arrive_once_and_in_order() {
    let rig = Rig::warm().await;
    let (queue, direct) = (rig.proxied(LONG).await.queue("q").unwrap(), rig.client.queue("q").unwrap());
    let sent = send_overlapping(&rig, &queue, &numbers(5), true).await;
    let stored = direct.peek(9).await.unwrap().into_iter().map(|message| message.id.unwrap());
    assert_eq!(Vec::from_iter(stored), Vec::from_iter(sent.into_iter().map(Result::unwrap)));
}

#[tokio::test]
async fn a_send_that_fails_is_not_taken_for_done_because_a_later_one_is() {
    let rig = Rig::warm().await;
    let (queue, direct) = (rig.proxied(LONG).await.queue("q").unwrap(), rig.client.queue("q").unwrap());
    rig.call("ACL SETUSER default -rename").await;
    let bodies = ["first".into(), "large".repeat(200), "third".into(), "fourth".into()];
    for lose in [false, true] {
        let sent = send_overlapping(&rig, &queue, &bodies, lose).await;
        assert_eq!(Vec::from_iter(sent.iter().map(Result::is_ok)), [true, false, true, true]);
        let stored = direct.peek(9).await.unwrap().into_iter().map(|message| message.id.unwrap());
        assert_eq!(Vec::from_iter(stored), Vec::from_iter(sent.into_iter().flatten()));
        direct.purge().await.unwrap();
    }
}
