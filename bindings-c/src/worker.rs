use std::cell::Cell;
use std::mem::MaybeUninit;
use std::sync::{Mutex, PoisonError};

use redkit::seam::{self, Lane, op};
use redkit::{Failure, Worker};

use crate::error::{free, guarded, redkit_code};
use crate::input::{given, optional_duration, output, redkit_options, redkit_str};
use crate::message::{redkit_message, verdict};
use crate::queue::redkit_queue;
use crate::run::{Runner, redkit_cancel};

thread_local! {
    static IN_HANDLER: Cell<bool> = const { Cell::new(false) };
}

/// A handler must not wait for its own worker to stop.
pub(crate) fn in_handler() -> bool {
    IN_HANDLER.get()
}

/// Claims messages for its lanes until it is stopped.
pub struct redkit_worker {
    pub(crate) worker: Worker,
    lanes: Mutex<Vec<Lane>>,
    runner: Runner,
}

/// One unit of a worker's concurrency. Give each a thread that calls redkit_lane_next, handles the
/// messages, and calls redkit_lane_finish.
pub struct redkit_lane {
    lane: Lane,
    runner: Runner,
}

/// Starts a worker. With `batches`, a lane gets up to batch_size messages at a time, and otherwise one.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_worker_new(
    queue: Option<&redkit_queue>,
    options: redkit_options,
    batches: bool,
    out: Option<&mut MaybeUninit<Box<redkit_worker>>>,
) -> redkit_code {
    guarded(|| {
        let redkit_queue { queue, runner } = given("queue", queue)?;
        let (options, batch_size) = options.settings()?.consume(batches)?;
        output(out, || {
            let (worker, lanes) = seam::start_worker(queue, &options, batch_size)?;
            Ok(Box::new(redkit_worker { worker, lanes: Mutex::new(lanes), runner: runner.clone() }))
        })
    })
}

/// Hands out the worker's lanes, one a call, and then null.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_worker_lane(worker: Option<&redkit_worker>) -> Option<Box<redkit_lane>> {
    let lane = worker?.lanes.lock().unwrap_or_else(PoisonError::into_inner).pop()?;
    Some(Box::new(redkit_lane { lane, runner: worker?.runner.clone() }))
}

/// Finishes what has started and gives back the rest, with no attempt spent. After `timeout`, or 25 s if
/// that is null, running messages stop being held and go back too. Called from a handler, it returns at once.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_worker_stop(worker: Option<&redkit_worker>, timeout: Option<&f64>) -> redkit_code {
    guarded(|| {
        let redkit_worker { worker, runner, .. } = given("worker", worker)?;
        let stopping = op::stop(worker, optional_duration("timeout", timeout)?);
        if in_handler() { Ok(()) } else { runner.finish(stopping) }
    })
}

/// Waits until it has stopped. It fails if the worker could never start, as with a wrong password.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_worker_wait(
    worker: Option<&redkit_worker>,
    cancel: Option<&redkit_cancel>,
) -> redkit_code {
    guarded(|| {
        let redkit_worker { worker, runner, .. } = given("worker", worker)?;
        runner.run(op::wait(worker), cancel).map(drop)
    })
}

/// Begins a stop, and does not wait for it.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_worker_free(worker: Option<Box<redkit_worker>>) {
    free(worker);
}

/// Waits for work, and returns how many messages there are, or 0 once the worker is stopping.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_lane_next(lane: Option<&mut redkit_lane>) -> usize {
    let mut count = 0;
    guarded(|| {
        count = seam::next_job(&mut given("lane", lane)?.lane).len();
        Ok(())
    });
    IN_HANDLER.set(count > 0);
    count
}

/// A new handle on one of the lane's messages, or null if there is none at `index`.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_lane_message(
    lane: Option<&redkit_lane>,
    index: usize,
) -> Option<Box<redkit_message>> {
    Some(redkit_message::new(lane?.lane.job().get(index)?.clone(), &lane?.runner))
}

/// Gives a redkit_outcome to each of the lane's messages that is not settled yet. Wrong arguments count
/// as REDKIT_FAIL.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_lane_finish(
    lane: Option<&mut redkit_lane>,
    outcome: u32,
    delay: Option<&f64>,
    reason: redkit_str,
) -> redkit_code {
    IN_HANDLER.set(false);
    guarded(|| {
        let (lane, result) = (&mut given("lane", lane)?.lane, verdict(outcome, delay, reason));
        let wrong = || Err(Failure::Error("its handler gave an invalid outcome or delay".into()));
        let concluded = result.as_ref().map_or_else(|_| wrong(), Clone::clone);
        lane.log_failure(&concluded);
        lane.finish(concluded);
        result.map(drop)
    })
}

/// Gives back any unfinished messages, and stops the worker.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_lane_free(lane: Option<Box<redkit_lane>>) {
    if lane.as_ref().is_some_and(|it| !it.lane.job().is_empty()) {
        IN_HANDLER.set(false);
    }
    free(lane);
}
