//! Repeats of a claim. After a recovery, another copy of the same exchange can claim another batch under the
//! same number, as `tests/models/queue.pml` shows.

use crate::support::*;

const EXCHANGE: &str = ":receipt:";
/// In the record of a consumer that holds one message, which a recovery sends back.
const RECOVERY: &str = " 1 ";

/// A queue of "x" and "y", and a consumer of it behind the proxy, with a lease shorter than its timeout.
async fn two_messages(rig: &Rig) -> (Queue, Queue) {
    let direct = rig.client.queue("q").unwrap();
    direct.send_many(["x", "y"]).await.unwrap();
    (direct, rig.proxied(LONG).await.queue_with("q", QueueOptions::default().lease(ms(1000))).unwrap())
}

async fn await_expiry(rig: &Rig) {
    let expired = "return redis.call('ZCOUNT', KEYS[1], 0, redis.call('TIME')[1] .. '000')";
    let count = Command::new("EVAL").arg(expired).int(1).arg("redkit:{q}:leases");
    until(async || rig.client.call(count.clone()).await.unwrap() == Reply::Int(1)).await;
}

async fn ack_next(queue: &Queue, expected: &str) {
    let message = next(queue).await;
    assert_eq!(text(&message), expected);
    message.ack().await.unwrap();
}

#[tokio::test]
async fn a_late_claim_does_not_replace_a_batch_that_was_recovered() {
    let rig = Rig::warm().await;
    let (direct, victim) = two_messages(&rig).await;
    let [first, repeat] =
        [Fault::DelayRequest, Fault::DelayReply].map(|fault| rig.proxy.trap(EXCHANGE, fault));
    let received = tokio::spawn(async move { text(&next(&victim).await) });
    await_expiry(&rig).await;
    ack_next(&direct, "x").await;

    first.release();
    repeat.release();
    assert_eq!(received.await.unwrap(), "y");
}

#[tokio::test]
async fn a_late_recovery_does_not_replace_a_batch_that_was_claimed_since() {
    let rig = Rig::warm().await;
    let rescuer = rig.proxied(LONG).await.queue("q").unwrap();
    // Loads the script. An idle consumer of "q" would wake at the send, and could spring the victim's traps.
    rig.call("ZADD redkit:{other}:leases 0 nobody").await;
    assert!(nothing_to_receive(&rig.client.queue("other").unwrap()).await);

    let (direct, victim) = two_messages(&rig).await;
    let [_, repeat, _] =
        [Fault::LoseReply, Fault::DelayRequest, Fault::Silence].map(|fault| rig.proxy.trap(EXCHANGE, fault));
    tokio::spawn(async move { next(&victim).await });
    await_expiry(&rig).await;
    let recovery = rig.proxy.trap(RECOVERY, Fault::DelayRequest);
    ack_next(&rescuer, "x").await;

    repeat.release();
    await_expiry(&rig).await;
    recovery.release();
    ack_next(&direct, "y").await;
}

#[tokio::test]
async fn a_claim_is_repeated_on_a_server_that_is_out_of_memory() {
    let rig = Rig::warm().await;
    let (_, consumer) = two_messages(&rig).await;
    rig.call("CONFIG SET maxmemory 1").await;
    let trap = rig.proxy.trap(EXCHANGE, Fault::LoseReply);
    assert_eq!(text(&next(&consumer).await), "x");
    assert!(trap.has_sprung());
}
