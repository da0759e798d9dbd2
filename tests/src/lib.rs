//! Real servers for each test, and a proxy that loses, delays and withholds their traffic.

mod deployment;
mod proxy;
mod server;

pub use deployment::{Certificates, Deployment};
pub use proxy::{Fault, Proxy, Trap};
pub use server::{Server, wait_until};
