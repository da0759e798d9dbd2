//! Tests redkit's promises under faults; see docs/promises.md.
//!
//! A conductor plays a seeded `workload` through a `driver` process in each language, while `faults` strike
//! the drivers, the network and the servers. It writes what it sees in a `history`, which `check` then judges.

pub mod check;
mod driver;
mod faults;
pub mod history;
mod plan;
mod report;
mod run;
mod workload;

pub use driver::Program;
pub use faults::Fault;
pub use plan::Plan;
pub use report::Report;
pub use run::run;
pub use workload::Work;
