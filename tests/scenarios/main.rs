//! Each test starts its own servers. Time bounds are promises with generous slack, never measurements.

mod connection;
mod deployments;
mod failover;
mod lock;
mod lock_faults;
mod pipeline;
mod pubsub;
mod queue;
mod queue_faults;
mod queue_features;
mod queue_model;
mod queue_partitions;
mod queue_reclaims;
mod support;
mod transaction;
