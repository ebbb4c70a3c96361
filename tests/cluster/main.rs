//! The operator against a real control plane. [`harness`] says how to write such a test.

mod harness;

mod sandbox;
