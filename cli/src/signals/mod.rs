//! Signals, as a channel. Tokio's own support would be compiled into the bindings, and breaks on a fork.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

pub use system::*;

pub type Signals = tokio::sync::mpsc::UnboundedReceiver<std::ffi::c_int>;
