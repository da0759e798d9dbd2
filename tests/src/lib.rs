//! Real servers for each test, and a proxy that loses, delays and withholds their traffic.

mod deployment;
mod proxy;
mod server;
mod trap;

pub use deployment::{Certificates, Deployment};
pub use proxy::{Proxy, Stall, contains};
pub use server::{Server, signal, wait_until};
pub use trap::{Fault, Trap};
