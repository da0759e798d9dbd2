use std::mem::MaybeUninit;

use redkit::seam::{Output, op};
use redkit::{Body, Cache, Command};

use crate::bloom::redkit_bloom;
use crate::client::redkit_client;
use crate::error::{free, guarded, redkit_code};
use crate::input::{given, output, redkit_args, redkit_options, redkit_str};
use crate::queue::body;
use crate::run::{Runner, redkit_cancel};

/// Loads each key once, however many callers in however many processes miss it together.
pub struct redkit_cache {
    cache: Cache,
    runner: Runner,
}

/// One call's way to its values. For as long as it has keys to load, supply those that exist and resume it.
/// Freeing it sooner lets another caller load them.
pub struct redkit_lookup {
    step: Output,
    wanted: Vec<usize>,
    supplied: (Command, Vec<Body>),
    runner: Runner,
}

impl redkit_lookup {
    fn new(step: Output, runner: &Runner) -> Self {
        let wanted = if let Output::Load(load) = &step { load.positions().collect() } else { Vec::new() };
        Self { step, wanted, supplied: Default::default(), runner: runner.clone() }
    }
}

/// A cached value. It is valid as long as its lookup.
#[repr(C)]
pub struct redkit_cached {
    pub data: redkit_str,
    /// A redkit_kind.
    pub kind: u8,
}

/// Unless `filter` is null, only the keys that it has are loaded.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_cache_new(
    client: Option<&redkit_client>,
    name: redkit_str,
    filter: Option<&redkit_bloom>,
    options: redkit_options,
    out: Option<&mut MaybeUninit<Box<redkit_cache>>>,
) -> redkit_code {
    guarded(|| {
        let redkit_client { client, runner } = given("client", client)?;
        let cache = client.cache(
            name.text("a cache's name")?,
            options.settings()?.cache(filter.map(|it| it.bloom.clone()))?,
        )?;
        output(out, || Ok(Box::new(redkit_cache { cache, runner: runner.clone() })))
    })
}

/// Reads keys. It waits for those that others are loading only when it has none to load itself.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_cache_look_up(
    cache: Option<&redkit_cache>,
    keys: redkit_args,
    cancel: Option<&redkit_cancel>,
    out: Option<&mut MaybeUninit<Box<redkit_lookup>>>,
) -> redkit_code {
    guarded(|| {
        let redkit_cache { cache, runner } = given("cache", cache)?;
        output(out, || {
            Ok(Box::new(redkit_lookup::new(runner.run(op::look_up(cache, keys.read()?), cancel)?, runner)))
        })
    })
}

/// Forgets keys. A load that began earlier cannot store its value.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_cache_invalidate(cache: Option<&redkit_cache>, keys: redkit_args) -> redkit_code {
    guarded(|| given("cache", cache).and_then(|it| it.runner.finish(op::invalidate(&it.cache, keys.read()?))))
}

#[unsafe(no_mangle)]
pub extern "C" fn redkit_cache_free(cache: Option<Box<redkit_cache>>) {
    free(cache);
}

/// Writes the position among the keys of the `index`th one to load, or returns false if there is none.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_lookup_wanted(
    lookup: Option<&redkit_lookup>,
    index: usize,
    out: Option<&mut MaybeUninit<usize>>,
) -> bool {
    lookup
        .and_then(|lookup| lookup.wanted.get(index))
        .zip(out)
        .map(|(&position, out)| out.write(position))
        .is_some()
}

/// Gives a key's value. `kind` is a redkit_kind.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_lookup_supply(
    lookup: Option<&mut redkit_lookup>,
    key: redkit_str,
    data: redkit_str,
    kind: u8,
) -> redkit_code {
    guarded(|| {
        let ((keys, values), key, value) =
            (&mut given("lookup", lookup)?.supplied, key.bytes("key")?, body(data, kind)?);
        keys.push(key);
        values.push(value);
        Ok(())
    })
}

/// Stores what was supplied, notes that the other keys to load have no value, and goes on.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_lookup_resume(
    lookup: Option<&mut redkit_lookup>,
    cancel: Option<&redkit_cancel>,
) -> redkit_code {
    guarded(|| {
        let lookup = given("lookup", lookup)?;
        let redkit_lookup { step, supplied: (keys, values), runner, .. } =
            std::mem::replace(lookup, redkit_lookup::new(Output::Nothing, &lookup.runner));
        let step = match step {
            Output::Load(load) => runner.run(op::finish_load(load, keys, values), cancel)?,
            done => done,
        };
        *lookup = redkit_lookup::new(step, &runner);
        Ok(())
    })
}

/// Once nothing is left to load: writes the value of the key at `position`, or returns false if it has none.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_lookup_value(
    lookup: Option<&redkit_lookup>,
    position: usize,
    out: Option<&mut MaybeUninit<redkit_cached>>,
) -> bool {
    let Some(redkit_lookup { step: Output::Values(values), .. }) = lookup else { return false };
    let Some((value, out)) = values.get(position).and_then(Option::as_ref).zip(out) else { return false };
    out.write(redkit_cached { data: redkit_str::of(value.bytes()), kind: value.kind() as u8 });
    true
}

#[unsafe(no_mangle)]
pub extern "C" fn redkit_lookup_free(lookup: Option<Box<redkit_lookup>>) {
    free(lookup);
}
