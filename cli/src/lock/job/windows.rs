//! A command in a job object, so that whatever it starts can be stopped with it, even if we are killed.

use std::ffi::c_int;
use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle};
use std::process::{Child, Command};
use std::time::Duration;
use std::{io, ptr};

use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectExtendedLimitInformation, SetInformationJobObject,
};

use crate::{Failure, Result};

const POLL: Duration = Duration::from_millis(10);

pub struct Job {
    child: Child,
    object: OwnedHandle,
}

fn checked(succeeded: i32) -> io::Result<()> {
    if succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

fn set_limits(object: &OwnedHandle, flags: u32) -> io::Result<()> {
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    limits.BasicLimitInformation.LimitFlags = flags;
    let (class, size) = (JobObjectExtendedLimitInformation, size_of_val(&limits) as u32);
    // SAFETY: the handle is open, and the class and size are those of `limits`.
    checked(unsafe {
        SetInformationJobObject(object.as_raw_handle(), class, (&raw const limits).cast(), size)
    })
}

impl Job {
    pub fn start(mut command: Command) -> io::Result<Self> {
        // SAFETY: both arguments may be null, and the result is null or a handle that is ours to close.
        let object = unsafe { HandleOrNull::from_raw_handle(CreateJobObjectW(ptr::null(), ptr::null())) };
        let object = OwnedHandle::try_from(object).map_err(|_| io::Error::last_os_error())?;
        set_limits(&object, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE)?;
        let mut child = command.spawn()?;
        // SAFETY: both handles are open.
        let joined =
            checked(unsafe { AssignProcessToJobObject(object.as_raw_handle(), child.as_raw_handle()) });
        if joined.is_err() && child.try_wait()?.is_none() {
            child.kill().and(joined)?;
        }
        Ok(Self { child, object })
    }

    /// The console has sent it to the command too.
    pub fn pass_on(&self, _: c_int) {}

    /// Waits for the command's end. Safe to cancel.
    pub async fn wait(&mut self, _may_resume: impl Fn() -> bool) -> Result {
        loop {
            let Some(status) = self.child.try_wait()? else {
                tokio::time::sleep(POLL).await;
                continue;
            };
            // What it left running on purpose may go on.
            set_limits(&self.object, 0)?;
            let code = status.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(u8::MAX);
            return if code == 0 { Ok(()) } else { Err(Failure::status(code)) };
        }
    }

    /// Windows has no way to ask a command to end, so it gets no grace.
    pub async fn stop(self, _grace: Duration) {
        let Self { mut child, object } = self;
        drop(object);
        let _ = child.wait();
    }
}
