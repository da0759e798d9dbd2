use std::mem::MaybeUninit;

use redkit::Command;
use redkit::seam::{self, SharedScan, op};

use crate::client::redkit_client;
use crate::error::{free, guarded, redkit_code};
use crate::input::{given, output, redkit_args, redkit_options, redkit_str};
use crate::reply::{own, redkit_reply};
use crate::run::Runner;

/// A scan under way.
pub struct redkit_scan {
    scan: SharedScan,
    runner: Runner,
}

/// `head` is the command up to its cursor, such as HSCAN and a key. A `pattern` whose data is null matches all.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_scan_new(
    client: Option<&redkit_client>,
    head: redkit_args,
    pattern: redkit_str,
    options: redkit_options,
    out: Option<&mut MaybeUninit<Box<redkit_scan>>>,
) -> redkit_code {
    guarded(|| {
        let redkit_client { client, runner } = given("client", client)?;
        let pattern =
            if pattern.is_null() { Command::default() } else { Command::new(pattern.bytes("pattern")?) };
        let scan = seam::scan(client, head.read()?, options.settings()?.scan(&pattern)?);
        output(out, || Ok(Box::new(redkit_scan { scan, runner: runner.clone() })))
    })
}

/// Writes the next page, an array that is never empty, or null at the end.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_scan_next(
    scan: Option<&redkit_scan>,
    out: Option<&mut MaybeUninit<Option<Box<redkit_reply>>>>,
) -> redkit_code {
    guarded(|| {
        let redkit_scan { scan, runner } = given("scan", scan)?;
        output(out, || Ok(runner.get(op::next_page(scan), None)?.map(own)))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn redkit_scan_free(scan: Option<Box<redkit_scan>>) {
    free(scan);
}

/// Deletes any number of keys, in slices, and writes how many existed.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_client_delete_many(
    client: Option<&redkit_client>,
    keys: redkit_args,
    out: Option<&mut MaybeUninit<u64>>,
) -> redkit_code {
    guarded(|| {
        let redkit_client { client, runner } = given("client", client)?;
        output(out, || runner.value(op::delete_many(client, keys.read()?), None))
    })
}

/// Deletes the keys that match a glob, without holding up the server, and writes how many.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_client_delete_matching(
    client: Option<&redkit_client>,
    pattern: redkit_str,
    out: Option<&mut MaybeUninit<u64>>,
) -> redkit_code {
    guarded(|| {
        let redkit_client { client, runner } = given("client", client)?;
        output(out, || {
            runner.value(op::delete_matching(client, Command::new(pattern.bytes("pattern")?)), None)
        })
    })
}
