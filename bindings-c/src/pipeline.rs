use std::mem::MaybeUninit;

use redkit::seam::op;
use redkit::{Command, Pipeline};

use crate::client::redkit_client;
use crate::error::{free, guarded, redkit_code};
use crate::input::{given, output, redkit_args};
use crate::reply::{own, redkit_reply};
use crate::run::{Runner, redkit_cancel};

/// Commands that are gathered, and then sent together. Only one thread at a time may use it.
pub struct redkit_pipeline {
    pipeline: Pipeline,
    /// Reused, so that adding a command allocates nothing.
    scratch: Command,
    runner: Runner,
}

/// With `atomic`, its commands run as one step.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_pipeline_new(
    client: Option<&redkit_client>,
    atomic: bool,
    out: Option<&mut MaybeUninit<Box<redkit_pipeline>>>,
) -> redkit_code {
    guarded(|| {
        let redkit_client { client, runner } = given("client", client)?;
        let pipeline = if atomic { client.atomic_pipeline() } else { client.pipeline() };
        output(out, || {
            Ok(Box::new(redkit_pipeline { pipeline, scratch: Command::default(), runner: runner.clone() }))
        })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn redkit_pipeline_push(
    pipeline: Option<&mut redkit_pipeline>,
    command: redkit_args,
) -> redkit_code {
    guarded(|| {
        let redkit_pipeline { pipeline, scratch, .. } = given("pipeline", pipeline)?;
        scratch.clear();
        command.fill(scratch).map(|()| _ = pipeline.call(scratch))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn redkit_pipeline_size(pipeline: Option<&redkit_pipeline>) -> usize {
    pipeline.map_or(0, |pipeline| pipeline.pipeline.len())
}

/// Whether it has enough for one batch of a bulk load.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_pipeline_is_full(pipeline: Option<&redkit_pipeline>) -> bool {
    pipeline.is_some_and(|pipeline| pipeline.pipeline.is_full())
}

/// Discards the commands.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_pipeline_reset(pipeline: Option<&mut redkit_pipeline>) {
    if let Some(pipeline) = pipeline {
        pipeline.pipeline.reset();
    }
}

/// Sends the commands, which leaves it empty, and writes an array of their replies. Unless it is `strict`,
/// the error of a command that ran only stands in that array. See also redkit_last_error_replies.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_pipeline_execute(
    pipeline: Option<&mut redkit_pipeline>,
    strict: bool,
    cancel: Option<&redkit_cancel>,
    out: Option<&mut MaybeUninit<Box<redkit_reply>>>,
) -> redkit_code {
    guarded(|| {
        let redkit_pipeline { pipeline, runner, .. } = given("pipeline", pipeline)?;
        output(out, || Ok(own(runner.value(op::execute(pipeline, strict), cancel)?)))
    })
}

/// Sends one batch of a bulk load, of which `loaded` items have gone before, and drops the replies.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_pipeline_load(pipeline: Option<&mut redkit_pipeline>, loaded: usize) -> redkit_code {
    guarded(|| {
        let redkit_pipeline { pipeline, runner, .. } = given("pipeline", pipeline)?;
        runner.finish(op::load(pipeline, loaded))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn redkit_pipeline_free(pipeline: Option<Box<redkit_pipeline>>) {
    free(pipeline);
}
