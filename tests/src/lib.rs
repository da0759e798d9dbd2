//! A real server for each test, and a proxy that loses, delays and withholds its traffic.

mod proxy;
mod server;

pub use proxy::{Fault, Proxy, Trap};
pub use server::Server;
