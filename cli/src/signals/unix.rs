use std::ffi::c_int;
use std::{io, mem, ptr, thread};

use libc::{SIG_DFL, SIG_IGN, sighandler_t};
use libc::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGUSR1, SIGUSR2, SIGWINCH, SIGXFSZ};

use super::Signals;

/// Those that ask a program to end.
pub const ENDING: &[c_int] = &[SIGHUP, SIGINT, SIGQUIT, SIGTERM];
/// Those that are meant for a command that we run, beside the above.
pub const OTHERS: &[c_int] = &[SIGTSTP, SIGUSR1, SIGUSR2, SIGWINCH];

/// Returns the signal's action, after replacing it if there is a `new` one.
fn swap(signal: c_int, new: Option<&libc::sigaction>) -> libc::sigaction {
    let mut old = plain(SIG_DFL);
    // SAFETY: both pointers are valid or null, and an action is plain or one that the system gave us.
    unsafe { libc::sigaction(signal, new.map_or(ptr::null(), ptr::from_ref), &mut old) };
    old
}

fn plain(handler: sighandler_t) -> libc::sigaction {
    // SAFETY: all zeros is a valid action, with no flags and an empty mask.
    let mut action: libc::sigaction = unsafe { mem::zeroed() };
    action.sa_sigaction = handler;
    action
}

/// As under `nohup`. Such a signal stays ignored, by us and by a command that we run.
fn is_ignored(signal: &c_int) -> bool {
    swap(*signal, None).sa_sigaction == SIG_IGN
}

fn during(signal: c_int, handler: sighandler_t, work: impl FnOnce()) {
    let before = swap(signal, Some(&plain(handler)));
    work();
    swap(signal, Some(&before));
}

pub fn ignoring(signal: c_int, work: impl FnOnce()) {
    during(signal, SIG_IGN, work);
}

pub fn with_default_action(signal: c_int, work: impl FnOnce()) {
    during(signal, SIG_DFL, work);
}

/// Python and Node handle some signals, and ignore SIGXFSZ. An ignored SIGCHLD would lose a child's status.
pub fn undo_host_handlers() {
    let handled = ENDING.iter().chain(OTHERS).filter(|signal| !is_ignored(signal));
    for &signal in handled.chain(&[SIGCHLD, SIGXFSZ]) {
        swap(signal, Some(&plain(SIG_DFL)));
    }
}

pub fn listen(signals: &[c_int]) -> io::Result<Signals> {
    let mut caught =
        signal_hook::iterator::Signals::new(signals.iter().filter(|signal| !is_ignored(signal)))?;
    let (sender, receiver) = tokio::sync::mpsc::unbounded_channel();
    thread::Builder::new().spawn(move || caught.forever().try_for_each(|signal| sender.send(signal)))?;
    Ok(receiver)
}

/// A shell ends its script at Ctrl-C only if the program that it was waiting for died of it.
pub fn die_if_interrupted(signal: c_int) {
    if signal == SIGINT {
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    }
}
