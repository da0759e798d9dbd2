use napi::bindgen_prelude::*;
use napi_derive::napi;
use redkit::seam::{self, Owner, Settings, op};

use crate::bloom::Bloom;
use crate::cache::Cache;
use crate::commands::{Pipeline, Scan, Transaction};
use crate::convert::{Args, Content, Options, command, duration, settings, text, throw};
use crate::inbox::Inbox;
use crate::limiter::RateLimiter;
use crate::lock::Lock;
use crate::monitor::Journal;
use crate::queue::Queue;

#[napi]
pub struct Client {
    client: redkit::Client,
}

/// Makes a handle from a name and options.
fn named<T, Handle: From<T>>(
    what: &str,
    name: Unknown<'_>,
    options: Options<'_>,
    make: impl FnOnce(&str, Settings) -> redkit::Result<T>,
) -> Result<Handle, String> {
    make(&text(what, name)?, settings(options)).map(Handle::from).map_err(throw)
}

#[napi]
impl Client {
    #[napi(constructor, catch_unwind)]
    pub fn new(
        url: Option<String>,
        options: Options<'_>,
        journal: &Journal,
        number: u32,
    ) -> Result<Self, String> {
        let client = settings(options)
            .client()
            .and_then(|options| seam::client(url.as_deref(), options, journal.journal.clone(), number));
        Ok(Self { client: client.map_err(throw)? })
    }

    #[napi(catch_unwind)]
    pub fn connect(&self, inbox: &mut Inbox) -> u32 {
        inbox.submit(op::connect(&self.client))
    }

    #[napi(catch_unwind)]
    pub fn set_credentials(&self, user: Option<String>, password: String) {
        self.client.set_credentials(user.as_deref(), &password);
    }

    #[napi(catch_unwind)]
    pub fn call(&self, inbox: &mut Inbox, args: Args<'_>, buffers: bool) -> u32 {
        inbox.submit_buffering(op::call(&self.client, command(args)), buffers)
    }

    #[napi(catch_unwind)]
    pub fn pipeline(&self, atomic: bool) -> Pipeline {
        if atomic { self.client.atomic_pipeline() } else { self.client.pipeline() }.into()
    }

    #[napi(catch_unwind)]
    pub fn transaction(&self, options: Options<'_>) -> Result<Transaction, String> {
        Transaction::start(Owner::Client(&self.client), options)
    }

    #[napi(catch_unwind)]
    pub fn scan(&self, head: Args<'_>, pattern: Args<'_>, options: Options<'_>) -> Result<Scan, String> {
        let options = settings(options).scan(&command(pattern)).map_err(throw)?;
        Ok(seam::scan(&self.client, command(head), options).into())
    }

    #[napi(catch_unwind)]
    pub fn delete_many(&self, inbox: &mut Inbox, keys: Args<'_>) -> u32 {
        inbox.submit(op::delete_many(&self.client, command(keys)))
    }

    #[napi(catch_unwind)]
    pub fn delete_matching(&self, inbox: &mut Inbox, pattern: Content<'_>) -> u32 {
        inbox.submit(op::delete_matching(&self.client, command(Either::B(vec![pattern]))))
    }

    #[napi(catch_unwind)]
    pub fn subscribe(
        &self,
        inbox: &mut Inbox,
        channels: Args<'_>,
        patterns: Args<'_>,
        options: Options<'_>,
    ) -> Result<u32, String> {
        let options = settings(options).subscribe(&command(channels), &command(patterns)).map_err(throw)?;
        Ok(inbox.submit(op::subscribe(&self.client, options)))
    }

    #[napi(catch_unwind)]
    pub fn lock(&self, name: Unknown<'_>, options: Options<'_>) -> Result<Lock, String> {
        named("a lock's name", name, options, |name, given| self.client.lock_with(name, given.lock()?))
    }

    #[napi(catch_unwind)]
    pub fn rwlock(&self, name: Unknown<'_>, options: Options<'_>) -> Result<Vec<Lock>, String> {
        named("a lock's name", name, options, |name, given| {
            self.client.rwlock_with(name, given.lock()?).map(|lock| [lock.read().into(), lock.write().into()])
        })
    }

    #[napi(catch_unwind)]
    pub fn semaphore(&self, name: Unknown<'_>, options: Options<'_>) -> Result<Lock, String> {
        named("a lock's name", name, options, |name, given| seam::semaphore(&self.client, name, given))
    }

    #[napi(catch_unwind)]
    pub fn multi_lock(&self, names: Vec<Unknown<'_>>, options: Options<'_>) -> Result<Lock, String> {
        let names =
            names.into_iter().map(|name| text("a lock's name", name)).collect::<Result<Vec<_>, _>>()?;
        let lock = settings(options).lock().and_then(|options| self.client.multi_lock_with(names, options));
        lock.map(Lock::from).map_err(throw)
    }

    #[napi(catch_unwind)]
    pub fn inspect_lock(&self, inbox: &mut Inbox, name: Unknown<'_>) -> Result<u32, String> {
        Ok(inbox.submit(op::inspect_lock(&self.client, text("a lock's name", name)?)))
    }

    #[napi(catch_unwind)]
    pub fn revoke_lock(&self, inbox: &mut Inbox, name: Unknown<'_>) -> Result<u32, String> {
        Ok(inbox.submit(op::revoke_lock(&self.client, text("a lock's name", name)?)))
    }

    #[napi(catch_unwind)]
    pub fn lose_lock(&self, inbox: &mut Inbox, name: Unknown<'_>) -> Result<u32, String> {
        Ok(inbox.submit(op::lose_lock(&self.client, text("a lock's name", name)?)))
    }

    #[napi(catch_unwind)]
    pub fn counters(&self) -> Vec<(&'static str, f64)> {
        self.client.counters().iter().map(|(name, count)| (name, count as f64)).collect()
    }

    #[napi(catch_unwind)]
    pub fn cache(
        &self,
        name: Unknown<'_>,
        bloom: Option<&Bloom>,
        options: Options<'_>,
    ) -> Result<Cache, String> {
        let bloom = bloom.map(|bloom| bloom.bloom.clone());
        named("a cache's name", name, options, |name, given| self.client.cache(name, given.cache(bloom)?))
    }

    #[napi(catch_unwind)]
    pub fn bloom(&self, name: Unknown<'_>, options: Options<'_>) -> Result<Bloom, String> {
        named("a Bloom filter's name", name, options, |name, given| seam::bloom(&self.client, name, given))
    }

    #[napi(catch_unwind)]
    pub fn rate_limiter(&self, name: Unknown<'_>, options: Options<'_>) -> Result<RateLimiter, String> {
        named("a rate limiter's name", name, options, |name, given| {
            self.client.rate_limiter(name, given.rate()?)
        })
    }

    #[napi(catch_unwind)]
    pub fn queue(&self, name: Unknown<'_>, options: Options<'_>) -> Result<Queue, String> {
        named("a queue's name", name, options, |name, given| self.client.queue_with(name, given.queue()?))
    }

    #[napi(catch_unwind)]
    pub fn close(&self, inbox: &mut Inbox, timeout: Option<Unknown<'_>>) -> Result<u32, String> {
        Ok(inbox.submit(op::close(&self.client, duration("timeout", timeout)?)))
    }

    /// Blocks, as the event loop has already ended.
    #[napi(catch_unwind)]
    pub fn exit(&self) {
        let _ = seam::Blocking::default().finish(op::exit(&self.client, true));
    }
}
