use crate::support::*;

async fn heard(subscription: &Subscription) -> String {
    match within(LONG, subscription.next()).await.unwrap() {
        Event::Published(message) => {
            format!("{} {}", message.channel.text().unwrap(), message.data.text().unwrap())
        }
        Event::Gap => "gap".into(),
    }
}

#[tokio::test]
async fn a_subscriber_hears_channels_and_patterns_until_it_is_dropped() {
    let rig = Rig::new().await;
    let subscription = rig
        .client
        .subscribe(SubscribeOptions::default().channel("a").channel("*").pattern("news.*"))
        .await
        .unwrap();
    for channel in ["b", "a", "news.x"] {
        rig.client.publish(channel, "hi").await.unwrap();
    }
    assert_eq!([heard(&subscription).await, heard(&subscription).await], ["a hi", "news.x hi"]);
    drop(subscription);
    until(async || rig.client.publish("a", "hi").await.unwrap() == 0).await;
}

#[tokio::test]
async fn a_subscriber_is_told_of_an_outage_and_then_of_the_gap() {
    let rig = Rig::single().await;
    let subscription =
        rig.proxied(ms(500)).await.subscribe(SubscribeOptions::default().channel("a")).await.unwrap();
    rig.call("CLIENT KILL TYPE pubsub").await;
    assert_eq!(heard(&subscription).await, "gap");
    rig.proxy.cut(true);
    rig.call("PUBLISH a missed").await;
    assert_fails(within(LONG, subscription.next()).await, ErrorKind::Unavailable, "does not answer");
    rig.proxy.cut(false);
    until(async || subscription.next().await == Ok(Event::Gap)).await;
    rig.call("PUBLISH a heard").await;
    assert_eq!(heard(&subscription).await, "a heard");
}

#[tokio::test]
async fn a_slow_subscriber_loses_the_oldest_and_is_told() {
    let rig = Rig::single().await;
    let options = SubscribeOptions::default().channel("a");
    let slow = rig.client.subscribe(options.clone().buffer(2)).await.unwrap();
    rig.client.bulk_load(0..100, |pipeline, n| _ = pipeline.publish("a", n), drop).await.unwrap();
    // Its connection is read on the same thread as this one's, which was made after the messages.
    drop(rig.client.subscribe(options).await.unwrap());
    rig.client.close().await;
    assert_eq!([heard(&slow).await, heard(&slow).await, heard(&slow).await], ["gap", "a 98", "a 99"]);
    assert_fails(slow.next().await, ErrorKind::Closed, "closed");
}
