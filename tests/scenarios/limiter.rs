use ErrorKind::*;
use futures_util::future::join_all;

use crate::support::*;

const HOUR: Duration = Duration::from_secs(3600);

#[tokio::test]
async fn a_key_spends_its_burst_and_is_then_told_when_to_return() {
    let rig = Rig::new().await;
    let limiter = rig.client.rate_limiter("api", RateOptions::new(7, HOUR * 7).burst(5)).unwrap();
    assert_eq!(limiter.try_acquire_many("a", 3).await.unwrap().remaining, 2);
    let Admission { allowed, retry_after, remaining, .. } = limiter.try_acquire_many("a", 4).await.unwrap();
    assert!(!allowed && remaining == 2 && (HOUR * 2 - LONG..=HOUR * 2).contains(&retry_after));
    let answers = join_all((0..10).map(|_| limiter.try_acquire("a"))).await;
    assert_eq!(answers.into_iter().filter(|answer| answer.as_ref().unwrap().allowed).count(), 2);
    assert!(limiter.try_acquire_many("b", 5).await.unwrap().allowed);

    assert_fails(within(ms(5000), limiter.acquire_within("a", 1, LONG)).await, LockTimeout, "past the wait");
    assert_fails(limiter.try_acquire_many("c", 6).await, InvalidArgument, "burst");
}

#[tokio::test]
async fn callers_that_try_and_wait_never_get_more_than_the_rate_and_the_burst() {
    let rig = Rig::new().await;
    let (options, admitted, started) =
        (RateOptions::new(300, ms(1000)).burst(20), Log::new(), Instant::now());
    let call = async |caller: usize| {
        let limiter = rig.direct().rate_limiter("api", options.clone()).unwrap();
        while admitted.all().len() < 500 {
            let asked = started.elapsed();
            if caller < 2 {
                limiter.acquire("k").await.unwrap();
            } else if !limiter.try_acquire("k").await.unwrap().allowed {
                sleep(ms(1)).await;
                continue;
            }
            admitted.push((asked, started.elapsed()));
        }
    };
    join_all((0..6).map(call)).await;
    // Each was admitted between its two times.
    let admitted = admitted.all();
    for (from, _) in &admitted {
        let inside = admitted.iter().filter(|(asked, _)| asked >= from).zip(1..);
        inside.for_each(|((_, to), count)| {
            assert!(f64::from(count) <= 21.0 + (*to - *from).as_secs_f64() * 300.0)
        });
    }
    until(async || rig.keys("*").await.is_empty()).await;
}

#[tokio::test]
async fn a_waiter_that_gives_up_far_from_its_turn_has_spent_nothing() {
    let rig = Rig::new().await;
    let limiter = rig.client.rate_limiter("api", RateOptions::new(1, HOUR)).unwrap();
    limiter.acquire("k").await.unwrap();
    assert!(timeout(ms(100), limiter.acquire("k")).await.is_err());
    assert!(limiter.try_acquire("k").await.unwrap().retry_after <= HOUR);
    let closing = async {
        sleep(ms(100)).await;
        rig.client.close().await;
    };
    assert_fails(tokio::join!(limiter.acquire("k"), closing).0, Closed, "api");
}

#[tokio::test]
async fn a_clock_that_steps_back_admits_nothing_extra() {
    let rig = Rig::single().await;
    let limiter = rig.client.rate_limiter("api", RateOptions::new(1, ms(1))).unwrap();
    let later = (std::time::UNIX_EPOCH.elapsed().unwrap() + HOUR).as_micros() as f64;
    let spent_later = [later, 1.0].map(f64::to_be_bytes).concat();
    rig.client.call(Command::new("SET").arg("redkit:rate:{api:k}").arg(spent_later)).await.unwrap();
    assert!(limiter.try_acquire("k").await.unwrap().retry_after > HOUR - LONG);
}
