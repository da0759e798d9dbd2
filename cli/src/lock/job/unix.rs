//! A command in a process group of its own, so that whatever it starts can be stopped with it.
//!
//! The terminal stays ours, and so our pipeline's, until the command is stopped for using it.

use std::ffi::c_int;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread;
use std::time::Duration;

use libc::{SIGCONT, SIGKILL, SIGSTOP, SIGTERM, SIGTSTP, SIGTTOU, pid_t};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use crate::{Failure, Result, output, signals};

const POLL: Duration = Duration::from_millis(10);

pub struct Job {
    group: pid_t,
    changes: UnboundedReceiver<ExitStatus>,
    terminal: Option<Terminal>,
    watchdog: Option<Child>,
}

/// Says whether there was any process to send it to. A negative `target` is a group, and 0 is ours.
fn kill(target: pid_t, signal: c_int) -> bool {
    // SAFETY: it takes no pointers.
    unsafe { libc::kill(target, signal) == 0 }
}

fn own_group() -> pid_t {
    // SAFETY: it takes no pointers.
    unsafe { libc::getpgrp() }
}

/// Waits for a child to stop or end.
fn next_change(child: pid_t) -> Option<ExitStatus> {
    let mut status = 0;
    // SAFETY: `status` is valid for writing.
    while unsafe { libc::waitpid(child, &mut status, libc::WUNTRACED) } < 0 {
        if io::Error::last_os_error().kind() != io::ErrorKind::Interrupted {
            return None;
        }
    }
    Some(ExitStatus::from_raw(status))
}

/// Nothing renews the lock after we are killed. This reads a group, and kills it when its input closes.
fn watchdog() -> io::Result<Child> {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", r#"trap '' HUP INT TERM; read -r group && { read -r _; kill -s KILL -- "-$group"; }"#]);
    shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0).spawn()
}

impl Job {
    pub fn start(mut command: Command) -> io::Result<Self> {
        let watchdog = watchdog().inspect_err(|cause| {
            output::note(format_args!(
                "cannot run /bin/sh, so killing redkit will not stop the command: {cause}"
            ));
        });
        // Node has marked its own to be closed by an exec, so they cannot just be inherited.
        command.stdin(io::stdin().as_fd().try_clone_to_owned()?).stdout(io::stdout()).stderr(io::stderr());
        let group = command.process_group(0).spawn()?.id() as pid_t;
        if let Ok(Child { stdin: Some(orders), .. }) = &watchdog {
            let _ = writeln!(&*orders, "{group}");
        }
        let (sender, changes) = unbounded_channel();
        thread::Builder::new().spawn(move || {
            while let Some(change) = next_change(group)
                && sender.send(change).is_ok()
            {}
        })?;
        let terminal = File::open("/dev/tty").ok().map(Terminal);
        Ok(Self { group, changes, terminal, watchdog: watchdog.ok() })
    }

    pub fn pass_on(&self, signal: c_int) {
        kill(-self.group, signal);
        if signals::ENDING.contains(&signal) {
            kill(-self.group, SIGCONT);
        }
    }

    /// Waits for the command's end. After a suspension it goes on only if it `may_resume`. Safe to cancel.
    pub async fn wait(&mut self, may_resume: impl Fn() -> bool) -> Result {
        while let Some(status) = self.changes.recv().await {
            match (status.stopped_signal(), status.signal(), status.code()) {
                // Whoever sent this one will send SIGCONT too.
                (Some(SIGSTOP), ..) => {}
                (Some(signal), ..) => {
                    self.follow_stop(signal);
                    kill(-self.group, if may_resume() { SIGCONT } else { SIGKILL });
                }
                (_, Some(signal), _) => return Err(Failure::signal(signal)),
                (.., Some(0)) => return Ok(()),
                (.., code) => return Err(Failure::status(code.unwrap_or(1) as u8)),
            }
        }
        Err(Failure::new("the command's exit status was lost"))
    }

    /// Gives the command the terminal if that is what it stopped for. Otherwise stops too, so that the
    /// shell sees it, and returns when we are continued.
    fn follow_stop(&self, signal: c_int) {
        if signal != SIGTSTP && self.move_terminal(own_group(), self.group) {
            return;
        }
        let missed_our_group = self.move_terminal(self.group, own_group()) || signal != SIGTSTP;
        let target = if missed_our_group { 0 } else { std::process::id() as pid_t };
        signals::with_default_action(signal, || _ = kill(target, signal));
        // Where no shell could continue us the signal does nothing, and the command would stop again at once.
        thread::sleep(POLL);
    }

    fn move_terminal(&self, from: pid_t, to: pid_t) -> bool {
        self.terminal.as_ref().is_some_and(|terminal| terminal.pass(from, to))
    }

    /// Asks the whole group to end, and kills what is left of it after `grace`.
    pub async fn stop(mut self, grace: Duration) {
        self.pass_on(SIGTERM);
        let emptied = async {
            while kill(-self.group, 0) {
                tokio::time::sleep(POLL).await;
            }
        };
        if tokio::time::timeout(grace, emptied).await.is_err() && kill(-self.group, SIGKILL) {
            while self.changes.recv().await.is_some() {}
        }
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.move_terminal(self.group, own_group());
        if let Some(watchdog) = self.watchdog.as_mut().filter(|_| !thread::panicking()) {
            let _ = watchdog.kill().and_then(|()| watchdog.wait());
        }
    }
}

struct Terminal(File);

impl Terminal {
    /// Puts the group `to` in the foreground if `from` is there, and says whether it was.
    fn pass(&self, from: pid_t, to: pid_t) -> bool {
        // SAFETY: the descriptor is open.
        let theirs = unsafe { libc::tcgetpgrp(self.0.as_raw_fd()) } == from;
        if theirs {
            // SAFETY: the descriptor is open.
            signals::ignoring(SIGTTOU, || _ = unsafe { libc::tcsetpgrp(self.0.as_raw_fd(), to) });
        }
        theirs
    }
}
