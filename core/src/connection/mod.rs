//! Talking to the server. Features know only a [`Router`]: send to this slot, or borrow for it.

mod cluster;
mod confirmation;
mod dial;
mod endpoint;
#[cfg(any(test, feature = "fuzz"))]
pub mod fuzz;
mod link;
mod listener;
mod node;
mod pool;
mod quorum;
mod repeat;
mod replication;
mod reply;
mod request;
mod router;
mod script;
mod sentinel;
mod slot;
mod socket;
mod spin;
mod survey;
mod tls;
mod traffic;
mod url;
mod witness;

pub use cluster::Refusal;
pub use dial::Dialer;
pub use endpoint::Endpoint;
pub use link::{Broken, Link, Patience, Pending};
pub use listener::{Listener, Published, Topics};
pub use node::Node;
pub use pool::Borrowed;
pub use repeat::{Answer, Attempt};
pub use reply::Reply;
pub use request::{Command, Request, args_of};
pub use router::{REFUSAL_PAUSE, Router};
pub(crate) use script::script;
pub use script::{Durability, Invocation, Script};
pub use slot::{Slot, hash_tag};
#[cfg(feature = "seam")]
pub use spin::Spin;
pub use survey::Keeps;
pub use url::{Credentials, Server};
