//! The scripts that the caller has loaded, so that `EVALSHA` survives a flush or a restart.

use std::collections::HashMap;
use std::sync::Mutex;

use bytes::Bytes;

use crate::{Command, Reply, locked};

/// Past this, a program is making scripts on the fly, and they are not worth keeping.
const MAX_BYTES: usize = 16 << 20;

#[derive(Default)]
pub struct KnownScripts(Mutex<(HashMap<Vec<u8>, Bytes>, usize)>);

impl KnownScripts {
    /// Takes a `SCRIPT LOAD` and its reply.
    pub fn remember(&self, sha: &Reply, load: &Command) {
        let (sources, bytes) = &mut *locked(&self.0);
        if let (Some(sha), Some(source), ..MAX_BYTES) = (sha.as_bytes(), load.args().nth(2), *bytes)
            && sources.insert(sha.to_vec(), Bytes::copy_from_slice(source)).is_none()
        {
            *bytes += source.len() + sha.len();
        }
    }

    /// An `EVALSHA` as the `EVAL` that it stands for.
    pub fn with_source(&self, evalsha: &Command) -> Option<Command> {
        let source = locked(&self.0).0.get(&evalsha.args().nth(1)?.to_ascii_lowercase())?.clone();
        Some(evalsha.args().skip(2).fold(Command::new("EVAL").arg(source), Command::arg))
    }
}
