//! The `redkit` command. It is a library so that the Python and Node packages can carry it too.

mod args;
mod doctor;
mod failure;
mod lock;
mod metrics;
mod output;
mod queue;
mod signals;
mod survey;
mod text;
mod top;
mod warnings;

use std::ffi::OsString;

use args::{Args, Topic};
use failure::{Failure, Result};
use output::Format;

/// Runs the command, and returns its exit status. `args` come after the program's name.
///
/// It takes over the process's signals and terminal, so the caller must exit afterwards.
pub fn main(args: Vec<OsString>) -> u8 {
    signals::undo_host_handlers();
    warnings::listen();
    Args::read(args).and_then(run).map_or_else(Failure::report, |()| 0)
}

fn run(Args { server, json, topic }: Args) -> Result {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let format = if json { Format::Json } else { Format::Text };
    let result = runtime.block_on(async {
        match topic {
            Topic::Lock(action) => action.run(&server, format).await,
            Topic::Queue(action) => action.run(&server.client()?, format).await,
            Topic::Top(top) => top.run(&server.client()?, format).await,
            Topic::Doctor => doctor::run(&server, format).await,
            Topic::Metrics(metrics) => metrics.run(&server.client()?, format).await,
        }
    });
    // A name look-up that hangs must not hold up the exit.
    runtime.shutdown_background();
    result
}
