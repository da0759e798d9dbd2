//! Fuzzes the target that `$REDKIT_FUZZ` names, or else lists them all. `run.py` builds and runs it.

#![cfg_attr(feature = "engine", no_main)]

mod relay;
mod replies;
mod stored;

use std::sync::LazyLock;

use redkit::fuzz::{TARGETS, Target};
use redkit::{Client, ClientOptions, Command};
use tokio::runtime::{Builder, Runtime};

static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_current_thread().enable_all().build().unwrap());
/// The unix socket of a server that is the fuzzer's own, as it is emptied for every input.
static SOCKET: LazyLock<String> = LazyLock::new(|| std::env::var("REDKIT_FUZZ_SOCKET").unwrap());

fn targets() -> impl Iterator<Item = &'static Target> {
    TARGETS.iter().chain([&replies::TARGET, &stored::TARGET])
}

async fn empty_server() -> &'static Client {
    static DIRECT: LazyLock<Client> =
        LazyLock::new(|| Client::new(&format!("unix://{}", *SOCKET), ClientOptions::default()).unwrap());
    DIRECT.call(Command::new("FLUSHALL")).await.unwrap();
    &DIRECT
}

/// Prints a line for each target: its name, and its seeds in hex.
fn list() -> ! {
    for Target { name, seeds, .. } in targets() {
        let hex = |seed: &&[u8]| seed.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
        println!("{name} {}", seeds.iter().map(hex).collect::<Vec<_>>().join(" "));
    }
    std::process::exit(0)
}

static CHOSEN: LazyLock<&Target> = LazyLock::new(|| {
    let name = std::env::var("REDKIT_FUZZ").unwrap_or_default();
    targets().find(|target| target.name == name).unwrap_or_else(|| list())
});

#[cfg(feature = "engine")]
libfuzzer_sys::fuzz_target!(init: LazyLock::force(&CHOSEN), |input: &[u8]| (CHOSEN.check)(input));

#[cfg(not(feature = "engine"))]
fn main() {
    CHOSEN.seeds.iter().for_each(|seed| (CHOSEN.check)(seed));
}
