use std::collections::HashMap;
use std::sync::{Mutex, Once};

use tokio::sync::Semaphore;
use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};

use crate::support::*;

type Fields = HashMap<&'static str, String>;

/// Of every test in the process, so each uses names of its own.
static HEARD: Mutex<Vec<Fields>> = Mutex::new(Vec::new());
/// The subscriber never returns from an event about this.
const TAR: &str = "tar-pit";

struct Recorder;

impl tracing::Subscriber for Recorder {
    fn enabled(&self, metadata: &tracing::Metadata<'_>) -> bool {
        metadata.target() == "redkit" && *metadata.level() <= tracing::Level::WARN
    }

    fn event(&self, event: &tracing::Event<'_>) {
        let mut fields = Fields::new();
        event.record(&mut |field: &Field, value: &dyn std::fmt::Debug| {
            fields.insert(field.name(), format!("{value:?}").trim_matches('"').into());
        });
        let sticks = fields["name"] == TAR;
        HEARD.lock().unwrap().push(fields);
        if sticks {
            std::thread::sleep(Duration::MAX);
        }
    }

    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

fn listening(url: &str, options: ClientOptions) -> Client {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| tracing::subscriber::set_global_default(Recorder).unwrap());
    Client::new(url, options).unwrap()
}

fn heard(kind: &str, name: &str) -> Vec<String> {
    let about = |event: &&Fields| event["kind"] == kind && event["name"] == name;
    HEARD.lock().unwrap().iter().filter(about).map(|event| event["message"].clone()).collect()
}

async fn hear(kind: &str, name: &str) -> String {
    until(async || !heard(kind, name).is_empty()).await;
    heard(kind, name).remove(0)
}

async fn hold(client: &Client, name: &str, lease: Duration) -> Guard {
    client.lock_with(name, LockOptions::default().lease(lease)).unwrap().acquire().await.unwrap()
}

#[tokio::test]
async fn a_lost_lock_is_reported_once_whether_its_renewal_or_its_release_finds_out() {
    let rig = Rig::single().await;
    let client = listening(rig.url(), ClientOptions::default());
    let (renewed, brief) =
        (hold(&client, "renewed", ms(1500)).await, hold(&client, "brief", LONG * 10).await);
    hold(&client, "kept", LONG).await.release().await.unwrap();
    rig.call("DEL renewed brief").await;

    assert!(hear("lock_lost", "renewed").await.contains("was lost"));
    assert!(renewed.release().await.is_err() && brief.release().await.is_err());
    client.close().await;
    assert_eq!(["renewed", "brief", "kept"].map(|name| heard("lock_lost", name).len()), [1, 1, 0]);
    assert_eq!((client.counters().locks_acquired, client.counters().locks_lost), (3, 2));
}

#[tokio::test]
async fn what_is_held_too_long_is_reported_once_however_long_its_lease() {
    let rig = Rig::single().await;
    let client = listening(rig.url(), ClientOptions::default().warn_after(ms(200)));
    let queue = client.queue("kept-long").unwrap();
    let ids = queue.send_many(["first", "second"]).await.unwrap();
    let started = Instant::now();
    let (guard, first) = (hold(&client, "held-long", LONG * 1000).await, next(&queue).await);

    assert!(hear("lock_held_long", "held-long").await.contains("over 200ms"));
    assert!(started.elapsed() >= ms(200) && guard.held());
    assert!(hear("message_held_long", "kept-long").await.contains(&ids[0].to_string()));
    let _second = next(&queue).await;
    until(async || heard("message_held_long", "kept-long").len() > 1).await;
    assert!(heard("message_held_long", "kept-long")[1].contains(&ids[1].to_string()));
    assert_eq!(heard("lock_held_long", "held-long").len(), 1);
    first.ack().await.unwrap();
}

#[tokio::test]
async fn a_subscriber_that_never_returns_costs_no_lease_and_does_not_hold_up_closing() {
    let rig = Rig::single().await;
    let client = listening(rig.url(), ClientOptions::default().warn_after(ms(50)));
    let guard = hold(&client, TAR, ms(3000)).await;
    hear("lock_held_long", TAR).await;
    let so_far = rig.script_calls();
    until(async || rig.script_calls() >= so_far + 2).await;
    guard.release().await.unwrap();
    within(LONG, client.close()).await;
}

#[tokio::test]
async fn counters_follow_each_message_to_its_end() {
    let rig = Rig::new().await;
    let client = listening(rig.url(), ClientOptions::default());
    let queue = client.queue_with("counted", QueueOptions::default().max_attempts(1)).unwrap();
    queue.send_many(["purged", "purged"]).await.unwrap();
    queue.purge().await.unwrap();
    queue.send_many(["ok", "error", "dead", "ok", "ok"]).await.unwrap();
    let (worker, _) = consume(&queue, 1, async |message| match &*text(&message) {
        "error" => Err("boom".into()),
        "dead" => Err(Failure::DeadLetter("why".into())),
        _ => Ok(()),
    });
    await_counts(&queue, [0, 0, 0, 2]).await;
    worker.stop().await.unwrap();

    let counted: Vec<_> =
        client.counters().iter().filter(|&(name, count)| count > 0 && name != "reconnects").collect();
    let expected = [
        ("messages_sent", 7),
        ("messages_received", 5),
        ("messages_acked", 3),
        ("messages_dead", 2),
        ("handler_errors", 1),
    ];
    assert_eq!(counted, expected);
    assert!(hear("handler_failed", "counted").await.contains("boom"));
    assert!(hear("messages_dead", "counted").await.contains("boom"));
}

#[tokio::test]
async fn a_replaced_connection_is_reported_with_its_address_and_no_password() {
    let server = Server::start("requirepass hunter2");
    let address = format!("127.0.0.1:{}", server.port);
    let client = listening(&format!("redis://:hunter2@{address}"), ClientOptions::default());
    client.call(command("CLIENT KILL TYPE normal SKIPME no")).await.unwrap();
    assert_eq!(client.counters().reconnects, 0);

    until(async || client.connect().await.is_ok()).await;
    let message = hear("reconnected", &address).await;
    assert!(message.contains(&address) && !message.contains("hunter2"), "{message}");
    assert_eq!(client.counters().reconnects, 1);
}

#[tokio::test]
async fn a_workers_health_follows_its_handlers_and_its_server() {
    static GO: Semaphore = Semaphore::const_new(0);
    let mut rig = Rig::single().await;
    let client = listening(rig.url(), ClientOptions::default().warn_after(ms(200)).timeout(ms(500)));
    let queue = client.queue("checked").unwrap();
    let (worker, _) = consume(&queue, 2, async |_| Ok(GO.acquire().await.map(|permit| permit.forget())?));
    let becomes = |state| {
        let worker = &worker;
        async move { until(async || worker.health().state == state).await }
    };
    assert!(worker.health().is_healthy() && worker.health().busy == 0);

    rig.client.queue("checked").unwrap().send("slow").await.unwrap();
    becomes(WorkerState::Stuck).await;
    let stuck = worker.health();
    assert!(!stuck.is_healthy() && stuck.busy == 1 && stuck.longest >= ms(200), "{stuck:?}");
    hear("message_held_long", "checked").await;
    GO.add_permits(1);
    becomes(WorkerState::Running).await;

    rig.server().kill();
    becomes(WorkerState::Failing).await;
    assert!(worker.health().error.is_some());
    hear("worker_retrying", "checked").await;
    rig.server().restart();
    becomes(WorkerState::Running).await;

    worker.stop().await.unwrap();
    assert_eq!(worker.health().state, WorkerState::Stopped);
}
