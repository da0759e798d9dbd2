//! Events and health.

use std::sync::Arc;

use napi::bindgen_prelude::*;
use napi::threadsafe_function::ThreadsafeFunctionCallMode;
use napi_derive::napi;
use redkit::seam::{self, Listener};

/// The events of all the clients on one JavaScript thread.
#[napi]
pub struct Journal {
    pub(crate) journal: Arc<seam::Journal>,
}

#[napi]
impl Journal {
    /// `wake` does not keep the process alive.
    #[napi(constructor, catch_unwind)]
    pub fn new(wake: Function<'_, (), ()>) -> Result<Self> {
        let (wake, journal) =
            (wake.build_threadsafe_function::<()>().weak::<true>().build()?, seam::Journal::default());
        journal.listen(Listener::Woken(Box::new(move || {
            _ = wake.call((), ThreadsafeFunctionCallMode::NonBlocking)
        })));
        Ok(Self { journal: journal.into() })
    }

    #[napi(catch_unwind)]
    pub fn take(&self) -> Option<(u32, &'static str, String, String)> {
        self.journal.take().map(|event| (event.client, event.kind.name(), event.name, event.message))
    }
}

#[napi(object, object_from_js = false)]
pub struct Health {
    pub healthy: bool,
    pub state: String,
    pub busy: u32,
    pub longest: f64,
    /// Its code and its message.
    pub error: Option<(String, String)>,
}

impl From<redkit::Health> for Health {
    fn from(health: redkit::Health) -> Self {
        Self {
            healthy: health.is_healthy(),
            state: health.state.name().into(),
            busy: health.busy as u32,
            longest: health.longest.as_millis() as f64,
            error: health.error.map(|error| (format!("{:?}", error.kind()), error.to_string())),
        }
    }
}
