//! The operator against a real control plane. [`harness`] says how to write such a test.

mod charts;
mod harness;

mod crashes;
mod deletion;
mod drift;
mod failures;
mod holds;
mod hooks;
mod install;
mod odd_charts;
mod ownership;
mod readiness;
mod sandbox;
mod sources;
mod tenants;
mod upgrades;
