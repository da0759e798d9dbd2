//! `redkit lock`.

#[cfg_attr(unix, path = "job/unix.rs")]
#[cfg_attr(windows, path = "job/windows.rs")]
mod job;
mod run;
pub mod state;

use redkit::{Client, Party};
use serde_json::json;

use crate::args::Server;
use crate::output::Consent;
use crate::{Failure, Format, Result, survey, text};

#[derive(clap::Subcommand)]
pub enum Action {
    /// Run a command while holding a lock, like flock across machines
    Run(run::Run),
    /// List the locks in use, those with most waiters first
    List,
    /// Show who holds a lock and who is waiting
    Show { name: String },
    /// Stop a lock's holders from renewing it, so that it passes on safely
    Revoke {
        name: String,
        #[command(flatten)]
        consent: Consent,
    },
}

impl Action {
    pub async fn run(self, server: &Server, format: Format) -> Result {
        match self {
            Self::Run(run) => run.run(server).await,
            Self::List => {
                let client = server.client()?;
                let mut locks = survey::locks(&client, &client.lock_names().await?).await?;
                locks.retain(|(_, lock)| survey::is_in_use(lock));
                state::list(&locks, format)
            }
            Self::Show { name } => state::show(&name, &server.client()?.inspect_lock(&name).await?, format),
            Self::Revoke { name, consent } => revoke(&server.client()?, &name, consent, format).await,
        }
    }
}

async fn revoke(client: &Client, name: &str, consent: Consent, format: Format) -> Result {
    let lock = client.inspect_lock(name).await?;
    if lock.holders.is_empty() {
        return Err(Failure::new(format!("nobody holds {name:?}")));
    }
    consent.to(format_args!("take {name:?} from {}", state::holders(&lock)))?;
    // The question may have stood for long enough that the lock has passed on.
    let is_known = |holder: &Party| lock.holders.iter().any(|known| known.since == holder.since);
    if !client.inspect_lock(name).await?.holders.iter().all(is_known) {
        return Err(Failure::new(format!("{name:?} has a new holder, so nothing was revoked")));
    }
    let revoked = client.revoke_lock(name).await?;
    let left = text::span(lock.holders.iter().filter_map(|holder| holder.expires_in).max());
    let sentence = format!("revoked {}; the lock passes on within {left}", text::count(revoked, "holder"));
    format.print(sentence, json!({ "revoked": revoked }))
}
