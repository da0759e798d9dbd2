//! `redkit._native`: converts values, errors and cancellation. `_native.pyi` describes it.

#![forbid(unsafe_code)]

mod bloom;
mod cache;
mod client;
mod commands;
mod convert;
mod limiter;
mod lock;
mod queue;
mod run;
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
        queue::{Message, Outgoing, Queue},
        run::{Blocking, Inbox, Op, command, panic},
        worker::{Lane, LoopLanes, Worker},
    };
}
