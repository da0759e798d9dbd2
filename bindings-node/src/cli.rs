use std::ffi::OsString;

use napi_derive::napi;

/// Runs the `redkit` command.
#[napi(catch_unwind)]
pub fn command(args: Vec<String>) -> u8 {
    // Node has replaced any bytes that are not UTF-8, so take the system's own copy where there is one.
    let mut exact: Vec<_> = std::env::args_os().collect();
    let exact = exact.split_off(exact.len().saturating_sub(args.len()));
    let same = exact.iter().map(|arg| arg.to_string_lossy()).eq(args.iter().map(String::as_str));
    redkit_cli::main(if same { exact } else { args.into_iter().map(OsString::from).collect() })
}
