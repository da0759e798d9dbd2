use ErrorKind::*;

use crate::support::*;

#[tokio::test]
async fn a_full_filter_has_no_false_negatives_and_about_its_error_rate() {
    let rig = Rig::new().await;
    let bloom = rig.client.bloom("ids", 10_000, 0.01).unwrap();
    assert!(!bloom.contains(0).await.unwrap());
    assert!(bloom.add(0).await.unwrap() && !bloom.add("0").await.unwrap());
    assert!((9950..10_000).contains(&bloom.add_many(0..10_000).await.unwrap()));
    let answers = rig.direct().bloom("ids", 10_000, 0.01).unwrap().contains_many(0..30_000).await.unwrap();
    let wrong = answers[10_000..].iter().filter(|&&yes| yes).count();
    assert!(answers[..10_000].iter().all(|&yes| yes) && (150..250).contains(&wrong), "{wrong}");
    bloom.clear().await.unwrap();
    assert_eq!(rig.keys("*").await, [""; 0]);
}

#[tokio::test]
async fn what_could_make_a_false_negative_is_refused() {
    let rig = Rig::single().await;
    let (bloom, other) =
        (rig.client.bloom("ids", 1000, 0.01).unwrap(), rig.client.bloom("ids", 2000, 0.01).unwrap());
    bloom.add("a").await.unwrap();
    assert_fails(other.contains("a").await, InvalidArgument, "capacity of 1000 and an error rate of 0.01");
    assert_fails(other.add("b").await, InvalidArgument, "capacity of 1000");
    assert_fails(rig.client.bloom("ids", 4_000_000_000, 0.01), InvalidArgument, "512");
    assert_fails(rig.client.bloom("ids", 10, f64::NAN), InvalidArgument, "error_rate");

    rig.call("CONFIG SET maxmemory 100mb").await;
    rig.call("CONFIG SET maxmemory-policy allkeys-lru").await;
    assert_fails(rig.direct().bloom("ids", 1000, 0.01).unwrap().add("b").await, UnsafeServer, "allkeys");
}
