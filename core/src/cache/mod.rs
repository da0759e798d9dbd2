//! A cache that loads each key once, however many callers in however many processes miss it together.
//!
//! A `lookup` reads each key's `entry`. For what is missing it takes `claims`, and has its caller load that;
//! for what others have claimed, it is `waiting`.

mod claims;
mod entry;
mod lookup;
mod options;
mod waiting;

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::try_join_all;
#[cfg(feature = "seam")]
pub use lookup::Load;
pub use lookup::{Lookup, Step};
pub use options::CacheOptions;
pub use waiting::Loads;

use crate::connection::{Durability, Slot, script};
use crate::keys::Family;
use crate::{Arg, Body, Client, Command, Error, Result};

script!(INVALIDATE = "invalidate.lua");

/// Keys to a request, or to a batch of them.
const SLICE: usize = 500;

/// A named cache. Clones are the same cache.
#[derive(Clone, Debug)]
pub struct Cache(Arc<Spec>);

#[derive(Debug)]
struct Spec {
    client: Client,
    keys: Family,
    options: CacheOptions,
}

/// Where a key's entry is.
#[derive(Clone)]
struct Place {
    key: String,
    slot: Slot,
}

impl Place {
    fn claim(&self) -> String {
        [&self.key, ":loading"].concat()
    }
}

impl Client {
    /// The cache of this name.
    pub fn cache(&self, name: &str, options: CacheOptions) -> Result<Cache> {
        options.check()?;
        let keys = self.namespace().family("cache", "a cache's name", name)?;
        Ok(Cache(Arc::new(Spec { client: self.clone(), keys, options })))
    }
}

impl Cache {
    fn name(&self) -> &str {
        self.0.keys.name()
    }

    fn place(&self, key: &[u8]) -> Result<Place> {
        self.0.keys.member(key).map(|key| Place { slot: Slot::of(key.as_bytes()), key })
    }

    /// A key's value. If it has to be loaded, one caller runs its `loader` and the others wait for that. A loader
    /// gives `None` for what does not exist. If it fails, its caller gets the error and another caller tries.
    pub async fn get<B: Into<Body>, E: From<Error>, F>(
        &self,
        key: impl Arg,
        loader: impl FnOnce() -> F,
    ) -> Result<Option<Body>, E>
    where
        F: Future<Output = Result<Option<B>, E>>,
    {
        let step = match Lookup::start(self, Command::default().value(&key)).await? {
            Step::Load(load) => {
                let value = loader().await?.map(Into::into);
                Box::pin(load.finish(Command::default().value(key), value.into_iter().collect())).await?
            }
            done => done,
        };
        let Step::Done(mut values) = step else { unreachable!("a key is loaded once") };
        Ok(values.pop().flatten())
    }

    /// The values of those keys that have one. `loader` gets the keys that are this caller's to load, and leaves
    /// out what does not exist. It runs again for keys whose other loaders fail.
    pub async fn get_many<K, B: Into<Body>, E: From<Error>, F>(
        &self,
        keys: impl IntoIterator<Item = K>,
        mut loader: impl FnMut(Vec<K>) -> F,
    ) -> Result<HashMap<K, Body>, E>
    where
        K: Arg + Clone + Eq + Hash,
        F: Future<Output = Result<HashMap<K, B>, E>>,
    {
        let keys: Vec<_> = keys.into_iter().collect();
        let mut step = Lookup::start(self, Command::default().values(&keys)).await?;
        loop {
            step = match step {
                Step::Done(values) => {
                    return Ok(keys
                        .into_iter()
                        .zip(values)
                        .filter_map(|(key, value)| Some((key, value?)))
                        .collect());
                }
                Step::Load(load) => {
                    let loaded =
                        loader(load.positions().map(|position| keys[position].clone()).collect()).await?;
                    let found = Command::default().values(loaded.keys());
                    load.finish(found, loaded.into_values().map(Into::into).collect()).await?
                }
            };
        }
    }

    /// Forgets a key. A load that began earlier cannot store its value, and no later call gets it.
    pub async fn invalidate(&self, key: impl Arg) -> Result<()> {
        self.invalidate_many([key]).await
    }

    /// [`Cache::invalidate`] for each key.
    pub async fn invalidate_many(&self, keys: impl IntoIterator<Item = impl Arg>) -> Result<()> {
        self.invalidate_all(Command::default().values(keys)).await
    }

    pub(crate) async fn invalidate_all(&self, keys: Command) -> Result<()> {
        let invalidating = async {
            let places = keys.args().map(|key| self.place(key)).collect::<Result<Vec<_>>>()?;
            let session = self.0.client.session()?;
            let invalidate = async |place: &Place| {
                // It shows whether there are replicas to wait for.
                session.calls.recent_survey(place.slot).await?;
                let invoke = || INVALIDATE.keys([&place.key, &place.claim()]).kept_by(Durability::Replicas);
                session.calls.run_idempotent(place.slot, Duration::MAX, invoke).await?;
                session.loads.ended(place);
                Ok::<_, Error>(())
            };
            for slice in places.chunks(SLICE) {
                try_join_all(slice.iter().map(&invalidate)).await?;
            }
            Ok(())
        };
        invalidating.await.map_err(|error: Error| error.during("invalidate in cache", self.name()))
    }
}
