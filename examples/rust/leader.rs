//! Run several: one leads at a time, and another takes over when it stops or is cut off.

use std::time::Duration;

#[tokio::main]
async fn main() -> redkit::Result<()> {
    let options = redkit::LockOptions::default().lease(Duration::from_secs(2));
    let election = redkit::Client::from_env(Default::default())?.lock_with("example:leader", options)?;
    loop {
        let term = election.acquire().await?;
        println!("leading, in term {}", term.fence());
        tokio::select! {
            _ = term.ended() => println!("no longer leading"),
            () = std::future::pending() => {} // the leader's work goes here
        }
    }
}
