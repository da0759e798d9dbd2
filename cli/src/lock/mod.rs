//! `redkit lock`.

#[cfg_attr(unix, path = "job/unix.rs")]
#[cfg_attr(windows, path = "job/windows.rs")]
mod job;
mod run;

use crate::args::Server;
use crate::{Format, Result};

#[derive(clap::Subcommand)]
pub enum Action {
    /// Run a command while holding a lock, like flock across machines
    Run(run::Run),
}

impl Action {
    pub async fn run(self, server: &Server, _: Format) -> Result {
        match self {
            Self::Run(run) => run.run(server).await,
        }
    }
}
