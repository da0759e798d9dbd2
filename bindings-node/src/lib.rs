//! The private addon: converts values, errors and cancellation. `lib/native.ts` describes it.
//!
//! A method that waits takes the inbox, submits an operation, and returns its id.

pub mod bloom;
pub mod cache;
pub mod cli;
pub mod client;
pub mod commands;
mod convert;
pub mod inbox;
pub mod limiter;
pub mod lock;
pub mod monitor;
pub mod queue;
mod replies;
pub mod testing;
pub mod worker;

/// A batch of calls frees its many small allocations together, which is glibc's slow case.
#[cfg(target_os = "linux")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
