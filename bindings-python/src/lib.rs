//! `redkit._native`: converts values, errors and cancellation. `_native.pyi` describes it.

#![forbid(unsafe_code)]

mod bloom;
mod cache;
mod client;
mod commands;
mod convert;
mod limiter;
mod lock;
mod monitor;
mod queue;
mod run;
mod testing;
mod worker;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::{
        bloom::Bloom,
        cache::{Cache, Load},
        client::Client,
        commands::{Pipeline, Scan, Subscription, Transaction},
        limiter::RateLimiter,
        lock::{Guard, Lock},
        monitor::next_event,
        queue::{Message, Outgoing, Queue},
        run::{Blocking, Inbox, Op, command, panic},
        testing::LocalServer,
        worker::{Lane, LoopLanes, Worker},
    };
}
