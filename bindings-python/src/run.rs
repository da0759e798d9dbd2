//! Operations, and the two ways to run them.

#[cfg_attr(unix, path = "socket/unix.rs")]
#[cfg_attr(windows, path = "socket/windows.rs")]
mod socket;

use std::collections::HashSet;
use std::ffi::OsString;
use std::io::{Read, Write};
use std::sync::Mutex;

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use redkit::seam;

use self::socket::Socket;
use crate::convert::{Any, output, raise};

#[pyclass(frozen, module = "redkit._native")]
pub struct Op {
    op: Mutex<Option<seam::Op>>,
    /// Whether the strings in a reply become `str`.
    decode: bool,
}

impl From<seam::Op> for Op {
    fn from(op: seam::Op) -> Self {
        Self::decoding(op, false)
    }
}

impl Op {
    pub fn decoding(op: seam::Op, decode: bool) -> Self {
        Self { op: Mutex::new(Some(op)), decode }
    }

    fn take(&self) -> PyResult<seam::Op> {
        self.op
            .lock()
            .ok()
            .and_then(|mut op| op.take())
            .ok_or_else(|| PyRuntimeError::new_err("it has already run"))
    }
}

#[pyfunction]
pub fn panic() -> Op {
    seam::op::panic().into()
}

#[pyfunction]
pub fn command(py: Python<'_>, args: Vec<OsString>) -> u8 {
    py.detach(|| redkit_cli::main(args))
}

#[pyclass(frozen, module = "redkit._native")]
pub struct Blocking(seam::Blocking);

#[pymethods]
impl Blocking {
    #[new]
    fn new() -> Self {
        Self(seam::Blocking::default())
    }

    fn run<'py>(&self, py: Python<'py>, op: &Op) -> PyResult<Any<'py>> {
        let work = op.take()?;
        let check_signals = || Python::try_attach(|py| py.check_signals()).unwrap_or(Ok(()));
        output(py, py.detach(|| self.0.wait(work, check_signals))?, op.decode)
    }
}

#[pyclass(module = "redkit._native")]
pub struct Inbox {
    /// Python wants its objects `Sync`. Exclusive borrows reach it without locking.
    inbox: Mutex<seam::Inbox>,
    /// Readable when there is something to drain.
    bell: Socket,
    decoding: HashSet<u32>,
}

impl Inbox {
    fn inbox(&mut self) -> &mut seam::Inbox {
        self.inbox.get_mut().unwrap_or_else(std::sync::PoisonError::into_inner)
    }
}

#[pymethods]
impl Inbox {
    #[new]
    fn new() -> PyResult<Self> {
        let (bell, ringer) = socket::pair()?;
        bell.set_nonblocking(true)?;
        ringer.set_nonblocking(true)?;
        let inbox = seam::Inbox::new(move || drop((&ringer).write(&[0]))).map_err(raise)?;
        Ok(Self { inbox: Mutex::new(inbox), bell, decoding: HashSet::new() })
    }

    fn fileno(&self) -> socket::Number {
        socket::number(&self.bell)
    }

    fn submit(&mut self, op: &Op) -> PyResult<u32> {
        let id = self.inbox().submit(op.take()?);
        self.decoding.extend(op.decode.then_some(id));
        Ok(id)
    }

    fn drain(&mut self, rung: bool) -> (Vec<u32>, bool) {
        if rung {
            let _ = self.bell.read(&mut [0; 64]);
        }
        (self.inbox().drain(), self.inbox().wants_drain())
    }

    /// Lets go of the inbox before converting, which can run Python code that uses it.
    fn take<'py>(mut this: PyRefMut<'py, Self>, id: u32) -> PyResult<Any<'py>> {
        let (py, result, decode) = (this.py(), this.inbox().take(id), this.decoding.remove(&id));
        drop(this);
        output(py, result.ok_or_else(|| PyRuntimeError::new_err("it has not finished"))?, decode)
    }

    fn cancel(&mut self, id: u32) {
        self.decoding.remove(&id);
        self.inbox().cancel(id);
    }
}
