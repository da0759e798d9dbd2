use std::sync::Arc;
use std::time::Duration;

use tokio::runtime::{Builder, Runtime};

use super::{Op, Output};
use crate::fork::PerProcess;
use crate::{Error, Result};

/// How often a waiting caller is asked whether it has been interrupted.
const SLICE: Duration = Duration::from_millis(50);

/// Runs operations for threads that block. The callers themselves drive the I/O, one of them at a time,
/// so a lone caller pays for no hop between threads.
#[derive(Default)]
pub struct Blocking(PerProcess<Runtime>);

impl Blocking {
    /// Runs `op` to its end, or cancels it when `interrupted` fails.
    pub fn wait<E>(
        &self,
        mut op: Op,
        mut interrupted: impl FnMut() -> Result<(), E>,
    ) -> Result<Result<Output>, E> {
        let build = || Builder::new_current_thread().enable_all().build();
        let runtime =
            match self.0.get_or_make(|| build().map(Arc::new).map_err(|e| Error::internal("start I/O", e))) {
                Ok(runtime) => runtime,
                Err(error) => return Ok(Err(error)),
            };
        loop {
            let slice = async { tokio::time::timeout(SLICE, &mut op).await };
            if let Ok(result) = runtime.block_on(slice) {
                return Ok(result);
            }
            if let Err(interruption) = interrupted() {
                // Nobody may drive the runtime again for a long time, so let the cancellation take effect now.
                runtime.block_on(async move {
                    drop(op);
                    tokio::task::yield_now().await;
                });
                return Err(interruption);
            }
        }
    }

    /// Runs `op` to its end.
    pub fn finish(&self, op: Op) -> Result<Output> {
        let Ok(result) = self.wait(op, || Ok::<_, std::convert::Infallible>(()));
        result
    }
}
