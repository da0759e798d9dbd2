//! Talking to the server. Features know only a [`Router`]: send to this slot, or borrow for it.

mod endpoint;
mod link;
mod listener;
mod pool;
mod repeat;
mod reply;
mod request;
mod router;
mod script;
mod slot;
mod socket;
mod spin;
mod survey;
mod traffic;
mod url;

pub use endpoint::Endpoint;
pub use link::{Broken, Link, Patience, Pending};
pub use listener::{Listener, Published, Topics};
pub use pool::Borrowed;
pub use repeat::{Answer, Attempt};
pub use reply::Reply;
pub use request::{Command, Request};
pub use router::Router;
pub(crate) use script::script;
pub use script::{Invocation, Script};
pub use slot::{Slot, hash_tag};
#[cfg(feature = "seam")]
pub use spin::Spin;
pub use survey::{CLOCK_BOUND, Keeps};
pub use url::Server;
