//! Single calls, made by as many tasks as the job is wide. Each checks its answer.

use std::time::Duration;

use anyhow::{Result, ensure};
use redis::AsyncTypedCommands;
use redkit::Commands;

use crate::libraries::Lock;
use crate::{Job, in_lanes, timed};

const KEYS: usize = 1000;
const PLENTY: usize = 1_000_000_000;

async fn time_calls(job: &Job<'_>, call: impl AsyncFn(usize) -> Result<bool>) -> Result<Duration> {
    timed(in_lanes(job, async |number| {
        ensure!(call(number).await?, "call {number} came out wrong");
        Ok(())
    }))
    .await
}

fn lane_names(job: &Job<'_>) -> Vec<String> {
    (0..job.width).map(|lane| format!("{}:{lane}", job.name)).collect()
}

pub async fn lock(job: &Job<'_>) -> Result<Duration> {
    let locks = Lock::open(job.library, job.url, lane_names(job)).await?;
    timed(in_lanes(job, async |number| locks.cycle(number % job.width).await)).await
}

pub async fn semaphore(job: &Job<'_>) -> Result<Duration> {
    let permit = redkit::connect(job.url).await?.semaphore(job.name, KEYS)?;
    timed(in_lanes(job, async |_| Ok(permit.acquire().await?.release().await?))).await
}

pub async fn put(job: &Job<'_>) -> Result<Duration> {
    if job.library == "redkit" {
        let client = redkit::connect(job.url).await?;
        return timed(in_lanes(job, async |_| Ok(client.set(job.name, &job.body).await.map(drop)?))).await;
    }
    let client = redis::Client::open(job.url)?.get_multiplexed_async_connection().await?;
    timed(in_lanes(job, async |_| Ok(client.clone().set(job.name, &job.body[..]).await?))).await
}

pub async fn pipeline(job: &Job<'_>) -> Result<Duration> {
    let batches = Job { count: job.count / job.width, width: 1, ..job.clone() };
    let keys = |batch| (0..job.width).map(move |index| format!("{}:{}", job.name, batch * job.width + index));
    if job.library == "redkit" {
        let client = redkit::connect(job.url).await?;
        return time_calls(&batches, async |batch| {
            let mut pipeline = client.pipeline();
            keys(batch).for_each(|key| _ = pipeline.hset(key, "field", &job.body));
            Ok(pipeline.execute().await? == vec![redkit::Reply::Int(1); job.width])
        })
        .await;
    }
    let client = redis::Client::open(job.url)?.get_multiplexed_async_connection().await?;
    time_calls(&batches, async |batch| {
        let mut pipeline = redis::pipe();
        keys(batch).for_each(|key| _ = pipeline.hset(key, "field", &job.body[..]));
        Ok(pipeline.query_async::<Vec<i64>>(&mut client.clone()).await? == vec![1; job.width])
    })
    .await
}

pub async fn transaction(job: &Job<'_>) -> Result<Duration> {
    let (client, keys) = (redkit::connect(job.url).await?, lane_names(job));
    time_calls(job, async |number| {
        let key = &keys[number % job.width];
        let count = client.transaction(async |read, write| {
            let count: usize = read.get(key).await?.map_or(Ok(0), |count| count.parse())?;
            write.set(key, count + 1);
            anyhow::Ok(count)
        });
        Ok(count.await? == number / job.width)
    })
    .await
}

pub async fn cache(job: &Job<'_>) -> Result<Duration> {
    let cache = redkit::connect(job.url).await?.cache(job.name, Default::default())?;
    let keys = KEYS.min(crate::FILL_BYTES / job.body.len());
    for key in 0..keys {
        cache.get(key, async || anyhow::Ok(Some(job.body.clone()))).await?;
    }
    let missed = async || anyhow::Ok(None::<String>);
    time_calls(job, async |number| Ok(cache.get(number % keys, missed).await?.is_some())).await
}

pub async fn bloom(job: &Job<'_>) -> Result<Duration> {
    let known = redkit::connect(job.url).await?.bloom(job.name, 1_000_000, 0.01)?;
    known.add_many(0..KEYS).await?;
    time_calls(job, async |number| Ok(known.contains(number % KEYS).await?)).await
}

pub async fn limit(job: &Job<'_>) -> Result<Duration> {
    let rate = redkit::RateOptions::new(PLENTY, Duration::from_secs(1_000_000));
    let limiter = redkit::connect(job.url).await?.rate_limiter(job.name, rate)?;
    time_calls(job, async |number| Ok(limiter.try_acquire(number % KEYS).await?.allowed)).await
}
