//! The C interface: converts values, errors and cancellation. `cbindgen.toml` states its rules.
//!
//! Pointers to single values cross as `Option<&T>` and `Option<Box<T>>`, so null is checked by type. The
//! only unsafe reads are of a caller's arrays and strings, in `input`.

#![expect(non_camel_case_types, reason = "these are the names in C")]

pub mod bloom;
pub mod cache;
pub mod client;
pub mod error;
pub mod inbox;
pub mod input;
pub mod inspect;
pub mod limiter;
pub mod lock;
pub mod message;
pub mod monitor;
pub mod pipeline;
pub mod pubsub;
pub mod queue;
pub mod reply;
pub mod run;
pub mod scan;
pub mod transaction;
pub mod worker;
