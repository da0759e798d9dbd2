//! Gives the shared library the name that CMake installs it by. Until 1.0, a minor version changes the ABI.

fn main() {
    let abi = concat!(env!("CARGO_PKG_VERSION_MAJOR"), ".", env!("CARGO_PKG_VERSION_MINOR"));
    match std::env::var("CARGO_CFG_TARGET_OS").as_deref() {
        Ok("windows") => {}
        Ok("macos") => {
            println!("cargo::rustc-link-arg-cdylib=-Wl,-install_name,@rpath/libredkit_c.{abi}.dylib")
        }
        _ => println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libredkit_c.so.{abi}"),
    }
    println!("cargo::rerun-if-changed=build.rs");
}
