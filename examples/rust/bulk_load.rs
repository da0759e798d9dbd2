//! Loads 10,000 hashes one by one, and then in bulk.

use std::time::Instant;

use redkit::Commands;

fn store<C: Commands>(target: C, n: u32) -> C::Output<i64> {
    target.hset_many(
        format!("example:user:{n}"),
        [("name", format!("user {n}")), ("age", (n % 90).to_string())],
    )
}

#[tokio::main]
async fn main() -> redkit::Result<()> {
    let client = redkit::Client::from_env(Default::default())?;

    let start = Instant::now();
    for n in 0..10_000 {
        store(&client, n).await?;
    }
    println!("one by one: {:?}", start.elapsed());
    client.delete_matching("example:user:*").await?;

    let start = Instant::now();
    client.bulk_load(0..10_000, |pipeline, n| _ = store(pipeline, n), |_loaded| {}).await?;
    println!("in bulk: {:?}", start.elapsed());
    println!("loaded {}", client.delete_matching("example:user:*").await?);
    Ok(())
}
