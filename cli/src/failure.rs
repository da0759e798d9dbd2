//! Any end but success: what to say, and the exit status.

use std::ffi::c_int;
use std::fmt::Display;
use std::io;

use crate::{output, signals};

pub type Result<T = ()> = std::result::Result<T, Failure>;

#[derive(Debug)]
pub struct Failure {
    message: Option<String>,
    status: u8,
    signal: Option<c_int>,
}

impl Failure {
    pub fn new(message: impl Display) -> Self {
        Self { message: Some(message.to_string()), status: 1, signal: None }
    }

    /// With nothing more to say.
    pub fn status(status: u8) -> Self {
        Self { message: None, status, signal: None }
    }

    /// With the status that a shell gives to a death by this signal.
    pub fn signal(signal: c_int) -> Self {
        Self { signal: Some(signal), ..Self::status(128 + signal as u8) }
    }

    pub fn with_status(self, status: u8) -> Self {
        Self { status, ..self }
    }

    /// Says where, in front of the message.
    pub fn at(self, place: impl Display) -> Self {
        Self { message: self.message.map(|message| format!("{place}: {message}")), ..self }
    }

    /// Adds to the end of the message.
    pub fn and(self, more: impl Display) -> Self {
        let message = self.message.map_or_else(|| more.to_string(), |first| format!("{first}; {more}"));
        Self { message: Some(message), ..self }
    }

    pub fn report(self) -> u8 {
        if let Some(message) = self.message {
            output::note(message);
        }
        if let Some(signal) = self.signal {
            signals::die_if_interrupted(signal);
        }
        self.status
    }
}

impl From<redkit::Error> for Failure {
    fn from(error: redkit::Error) -> Self {
        Self::new(error)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        // The reader has seen enough, as `head` has. 141 is a shell's status for SIGPIPE.
        if error.kind() == io::ErrorKind::BrokenPipe { Self::status(141) } else { Self::new(error) }
    }
}
