use std::ffi::c_int;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;
use std::{io, thread};

use signal_hook::consts::{SIGBREAK, SIGINT};

use super::Signals;

/// Those that ask a program to end.
pub const ENDING: &[c_int] = &[SIGINT, SIGBREAK];
pub const OTHERS: &[c_int] = &[];

pub fn undo_host_handlers() {
    for &signal in ENDING {
        // SAFETY: the default action is valid for any signal.
        unsafe { libc::signal(signal, libc::SIG_DFL) };
    }
}

pub fn listen(signals: &[c_int]) -> io::Result<Signals> {
    let caught = Arc::new(AtomicUsize::new(0));
    for &signal in signals {
        signal_hook::flag::register_usize(signal, caught.clone(), signal as usize)?;
    }
    let (sender, receiver) = tokio::sync::mpsc::unbounded_channel();
    thread::Builder::new().spawn(move || {
        while !sender.is_closed() {
            match caught.swap(0, Ordering::Relaxed) {
                0 => thread::sleep(Duration::from_millis(50)),
                signal => _ = sender.send(signal as c_int),
            }
        }
    })?;
    Ok(receiver)
}

pub fn die_if_interrupted(_: c_int) {}
