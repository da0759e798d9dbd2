//! Each test starts its own servers. Time bounds are promises with generous slack, never measurements.

mod bloom;
mod cache;
mod connection;
mod deployments;
mod failover;
mod kinds;
mod limiter;
mod load;
mod lock;
mod lock_family;
mod lock_faults;
mod lock_merges;
mod monitor;
mod overload;
mod pipeline;
mod pubsub;
mod queue;
mod queue_faults;
mod queue_features;
mod queue_model;
mod queue_partitions;
mod queue_reclaims;
mod replicas;
mod support;
mod transaction;
