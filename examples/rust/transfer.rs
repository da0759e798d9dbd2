//! Thirty transfers of 10 race for a balance of 200. Exactly twenty succeed.

use redkit::{Commands, Reads, Result, Value, Writes};

const ADA: &str = "{example}:ada";
const BOB: &str = "{example}:bob";

fn balance(stored: Option<Value>) -> Result<i64> {
    stored.map_or(Ok(0), |value| value.parse())
}

async fn transfer(read: Reads, write: Writes) -> Result<bool> {
    if balance(read.get(ADA).await?)? < 10 {
        return Ok(false);
    }
    write.decrby(ADA, 10).incrby(BOB, 10);
    Ok(true)
}

#[tokio::main]
async fn main() -> Result<()> {
    let client = redkit::Client::from_env(Default::default())?;
    client.mset([(ADA, 200), (BOB, 0)]).await?;
    let mut racers = tokio::task::JoinSet::new();
    for client in vec![client.clone(); 30] {
        racers.spawn(async move { client.transaction(transfer).await });
    }
    let made: u32 = racers.join_all().await.into_iter().map(|made| made.map(u32::from)).sum::<Result<_>>()?;
    let (ada, bob) = (balance(client.getdel(ADA).await?)?, balance(client.getdel(BOB).await?)?);
    println!("{made} transfers: ada has {ada}, bob has {bob}");
    Ok(())
}
