//! The crate's behaviour against the real `helm`, recorded and live, and its own limits.

mod api;
mod differential;
mod generate;
mod limits;
mod probe;
mod recorded;
