use std::mem::MaybeUninit;

use redkit::Bloom;
use redkit::seam::{self, op};

use crate::client::redkit_client;
use crate::error::{free, guarded, redkit_code};
use crate::input::{given, output, redkit_args, redkit_options, redkit_str};
use crate::run::Runner;

/// A set that can say only "no" or "probably". It never says no to an item that was added.
pub struct redkit_bloom {
    pub(crate) bloom: Bloom,
    runner: Runner,
}

/// Its options are `capacity`, which it must have, and `error_rate`.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_bloom_new(
    client: Option<&redkit_client>,
    name: redkit_str,
    options: redkit_options,
    out: Option<&mut MaybeUninit<Box<redkit_bloom>>>,
) -> redkit_code {
    guarded(|| {
        let redkit_client { client, runner } = given("client", client)?;
        let bloom = seam::bloom(client, name.text("a Bloom filter's name")?, options.settings()?)?;
        output(out, || Ok(Box::new(redkit_bloom { bloom, runner: runner.clone() })))
    })
}

/// Adds items, and writes how many were certainly new.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_bloom_add(
    bloom: Option<&redkit_bloom>,
    items: redkit_args,
    out: Option<&mut MaybeUninit<u64>>,
) -> redkit_code {
    guarded(|| {
        let redkit_bloom { bloom, runner } = given("bloom", bloom)?;
        output(out, || runner.value(op::add(bloom, items.read()?), None))
    })
}

/// Writes for each item whether it may have been added.
///
/// # Safety
/// `answers` must point at room for as many as there are items.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn redkit_bloom_contains(
    bloom: Option<&redkit_bloom>,
    items: redkit_args,
    answers: *mut bool,
) -> redkit_code {
    guarded(|| {
        let redkit_bloom { bloom, runner } = given("bloom", bloom)?;
        let answers = given("answers", std::ptr::NonNull::new(answers))?;
        let found: Vec<bool> = runner.value(op::contains(bloom, items.read()?), None)?;
        // SAFETY: there is one for each item, and the caller promises room for them.
        unsafe { answers.as_ptr().copy_from(found.as_ptr(), found.len()) };
        Ok(())
    })
}

/// Deletes the filter, whatever its shape.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_bloom_clear(bloom: Option<&redkit_bloom>) -> redkit_code {
    guarded(|| given("bloom", bloom).and_then(|it| it.runner.finish(op::clear(&it.bloom))))
}

#[unsafe(no_mangle)]
pub extern "C" fn redkit_bloom_free(bloom: Option<Box<redkit_bloom>>) {
    free(bloom);
}
