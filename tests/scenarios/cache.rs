use std::collections::{HashMap, HashSet};

use ErrorKind::*;
use futures_util::future::join_all;
use tokio::sync::Notify;

use crate::support::*;

fn cache(client: &Client, options: CacheOptions) -> Cache {
    client.cache("users", options).unwrap()
}

fn plain(client: &Client) -> Cache {
    cache(client, CacheOptions::default())
}

async fn get_or(cache: &Cache, key: &str, value: Option<&str>) -> Option<String> {
    let found = cache.get(key, async || Ok::<_, Error>(value)).await.unwrap();
    found.map(|body| body.text().unwrap().into())
}

async fn get(cache: &Cache, key: &str, value: &str) -> String {
    get_or(cache, key, Some(value)).await.unwrap()
}

/// Starts a get, and returns once its loader runs. That gives `value` when it is notified.
async fn slow_get(
    cache: &Cache,
    value: &'static str,
) -> (tokio::task::JoinHandle<Result<Option<Body>>>, &'static Notify) {
    let (cache, [began, go_on]) = (cache.clone(), &*Box::leak(Box::new([Notify::new(), Notify::new()])));
    let loader = move || async move {
        began.notify_one();
        go_on.notified().await;
        if value.is_empty() { Err(Error::new(Internal, "the database is down")) } else { Ok(Some(value)) }
    };
    let getting = tokio::spawn(async move { cache.get("k", loader).await });
    began.notified().await;
    (getting, go_on)
}

#[tokio::test]
async fn two_hundred_callers_of_eight_clients_cause_one_load() {
    let rig = Rig::new().await;
    let (caches, loads) = ([(); 8].map(|()| plain(&rig.direct())), Log::new());
    let loader = async || {
        loads.push(());
        sleep(ms(100)).await;
        Body::json(&[1, 2]).map(Some)
    };
    let values = join_all((0..200).map(|caller| caches[caller % 8].get("k", &loader))).await;
    assert!(values.into_iter().all(|value| value == Body::json(&[1, 2]).map(Some)));
    assert_eq!((loads.all().len(), rig.keys("*").await.len()), (1, 1));
}

#[tokio::test]
async fn a_hit_is_one_command() {
    let rig = Rig::single().await;
    let cache = plain(&rig.client);
    get(&cache, "k", "first").await;
    rig.call("CONFIG RESETSTAT").await;
    assert_eq!(get(&cache, "k", "second").await, "first");
    let stats = rig.call("INFO commandstats").await;
    let commands: Vec<_> =
        stats.as_str().unwrap().lines().skip(1).filter(|line| !line.contains("config")).collect();
    assert!(matches!(commands[..], [only] if only.starts_with("cmdstat_get:calls=1,")), "{commands:?}");
}

#[tokio::test]
async fn a_loader_that_fails_is_cancelled_or_is_killed_strands_nobody() {
    let rig = Rig::single().await;
    let (ours, theirs) = (plain(&rig.client), plain(&rig.proxied(LONG).await));
    for (ending, limit) in [("fails", 2000), ("is cancelled", 2000), ("is killed", 6000)] {
        let (loading, go_on) = slow_get(&theirs, "").await;
        let end_it = async {
            sleep(ms(50)).await;
            match ending {
                "fails" => go_on.notify_one(),
                "is cancelled" => loading.abort(),
                _ => rig.proxy.cut(true),
            }
        };
        assert_eq!(
            within(ms(limit), async { tokio::join!(get(&ours, "k", ending), end_it).0 }).await,
            ending
        );
        if ending == "fails" {
            assert_fails(loading.await.unwrap(), Internal, "database");
        }
        ours.invalidate("k").await.unwrap();
    }
}

#[tokio::test]
async fn a_slow_loader_keeps_its_claim_until_max_load() {
    let rig = Rig::new().await;
    let (_hung, _) =
        slow_get(&cache(&rig.direct(), CacheOptions::default().max_load(ms(5500))), "hung").await;
    let impatient = cache(&rig.client, CacheOptions::default().wait(ms(3500)));
    let waiting = impatient.get("k", async || Ok::<_, Error>(Some("too soon")));
    assert_fails(waiting.await, LockTimeout, "still loading");
    assert_eq!(within(ms(6000), get(&plain(&rig.client), "k", "next")).await, "next");
}

#[tokio::test]
async fn others_get_the_stale_value_while_one_refreshes_it() {
    let rig = Rig::new().await;
    let brief = cache(&rig.client, CacheOptions::default().ttl(ms(100)).stale(LONG));
    get(&brief, "k", "old").await;
    sleep(ms(300)).await;
    let (refreshing, go_on) = slow_get(&plain(&rig.direct()), "new").await;
    assert_eq!(get(&brief, "k", "unused").await, "old");
    go_on.notify_one();
    assert_eq!(refreshing.await.unwrap().unwrap(), Some("new".into()));
    assert_eq!(get(&brief, "k", "unused").await, "new");
}

#[tokio::test]
async fn a_load_that_began_before_an_invalidation_reaches_only_its_own_caller() {
    let rig = Rig::new().await;
    let cache = plain(&rig.client);
    for reloaded_first in [false, true] {
        let (slow, go_on) = slow_get(&cache, "old").await;
        plain(&rig.direct()).invalidate("k").await.unwrap();
        if reloaded_first {
            assert_eq!(get(&cache, "k", "new").await, "new");
        }
        go_on.notify_one();
        assert_eq!(slow.await.unwrap().unwrap(), Some("old".into()));
        assert_eq!(get(&cache, "k", "new").await, "new");
        cache.invalidate("k").await.unwrap();
    }
    assert_eq!(rig.keys("*").await, [""; 0]);
}

#[tokio::test]
async fn a_late_copy_of_a_claim_does_not_let_an_old_load_in() {
    let rig = Rig::single().await;
    let (ours, theirs) = (plain(&rig.client), plain(&rig.proxied(LONG).await));
    get(&theirs, "warm", "").await;
    let trap = rig.proxy.trap(":loading", Fault::DelayRequest);
    let (slow, go_on) = slow_get(&theirs, "old").await;
    ours.invalidate("k").await.unwrap();
    trap.release();
    go_on.notify_one();
    slow.await.unwrap().unwrap();
    assert_eq!(within(ms(2000), get(&ours, "k", "new")).await, "new");
}

#[tokio::test]
async fn times_to_live_are_spread_and_misses_are_kept_briefly() {
    let rig = Rig::new().await;
    let cache = cache(&rig.client, CacheOptions::default().ttl(ms(1_000_000)).miss_ttl(ms(1500)));
    let everything =
        async |keys: Vec<usize>| Ok::<_, Error>(keys.into_iter().map(|key| (key, "v")).collect());
    assert_eq!(cache.get_many(0..1200, everything).await.unwrap().len(), 1200);
    let mut tenths = HashSet::new();
    for key in rig.keys("*").await.iter().take(300) {
        tenths.insert(rig.int(&format!("PTTL {key}")).await / 10_000);
    }
    assert!(
        (90..100).all(|tenth| tenths.contains(&tenth))
            && tenths.iter().all(|tenth| (87..100).contains(tenth))
    );

    assert_eq!((get_or(&cache, "k", None).await, get_or(&cache, "k", Some("made")).await), (None, None));
    until(async || get_or(&cache, "k", Some("made")).await.is_some()).await;
}

#[tokio::test]
async fn batches_with_keys_in_common_load_each_once() {
    let rig = Rig::new().await;
    let loaded = Log::new();
    let even_ones = async |keys: Vec<usize>| {
        keys.iter().for_each(|&key| loaded.push(key));
        sleep(ms(20)).await;
        Ok::<_, Error>(
            keys.into_iter().filter(|key| key % 2 == 0).map(|key| (key, key.to_string())).collect(),
        )
    };
    let batch = async |first: usize| {
        let keys = (first..first + 30).chain((first..first + 30).rev());
        let expected = keys.clone().filter(|key| key % 2 == 0).map(|key| (key, key.to_string().into()));
        assert_eq!(
            plain(&rig.direct()).get_many(keys, &even_ones).await.unwrap(),
            HashMap::from_iter(expected)
        );
    };
    join_all([0, 10, 20, 10, 0].map(batch)).await;
    let mut loaded = loaded.all();
    loaded.sort();
    assert_eq!(loaded, (0..50).collect::<Vec<_>>());
}

#[tokio::test]
async fn a_filter_keeps_unknown_keys_from_the_loader_unless_it_is_gone() {
    let rig = Rig::new().await;
    let known = rig.client.bloom("ids", 100, 1e-6).unwrap();
    let cache = cache(&rig.client, CacheOptions::default().bloom(known.clone()));
    assert_eq!(get(&cache, "before", "loaded").await, "loaded");
    known.add("real").await.unwrap();
    assert_eq!(get_or(&cache, "made up", Some("loaded")).await, None);
    assert_eq!((get(&cache, "real", "loaded").await, rig.keys("*").await.len()), ("loaded".into(), 3));
}

#[tokio::test]
async fn names_and_keys_cannot_spell_each_other() {
    let rig = Rig::new().await;
    let places = [
        ("a", "b:c"),
        ("a:b", "c"),
        ("a", "b}"),
        ("a", "b%7D"),
        ("a", "b}:loading"),
        ("a", "b"),
        ("{", ""),
        ("a", "锁"),
    ];
    for (index, (name, key)) in places.into_iter().enumerate() {
        let cache = rig.client.cache(name, CacheOptions::default()).unwrap();
        assert_eq!(get(&cache, key, &index.to_string()).await, index.to_string());
    }
}

#[tokio::test]
async fn it_runs_where_keys_are_evicted_and_never_loads_while_the_server_is_away() {
    let mut rig = Rig::single().await;
    rig.call("CONFIG SET maxmemory 100mb").await;
    rig.call("CONFIG SET maxmemory-policy allkeys-lru").await;
    let cache = plain(&rig.proxied(ms(500)).await);
    assert_eq!(get(&cache, "k", "v").await, "v");
    rig.server().kill();
    assert_fails(cache.get("k", async || Ok::<_, Error>(Some("loaded"))).await, Unavailable, "users");
}
