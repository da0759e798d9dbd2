//! Talking to the server. Features know only a [`Router`]: send to this slot, or borrow for it.

mod endpoint;
mod link;
mod pool;
mod repeat;
mod reply;
mod request;
mod router;
mod script;
mod slot;
mod socket;
mod subscription;
mod survey;
mod url;

pub use endpoint::Endpoint;
pub use link::{Link, Patience};
pub use repeat::{Answer, Attempt};
pub use reply::Reply;
pub use request::{Command, Request};
pub use router::Router;
pub(crate) use script::script;
pub use script::{Invocation, Script};
pub use slot::{Slot, hash_tag};
pub use subscription::Subscription;
pub use survey::{CLOCK_BOUND, Keeps};
pub use url::Server;
