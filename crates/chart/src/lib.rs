//! Loads Helm charts and renders them as Helm 3.19 does.

mod cluster;
mod error;
mod order;
mod rendered;

pub use cluster::{Cluster, KubeVersion, Offline, Request};
pub use error::Error;
pub use order::{install_rank, uninstall_rank};
pub use rendered::{Document, Hook, Rendered};

/// The stack that a rendering thread needs for the nesting limits to hold, in debug builds too.
///
/// Only the pages that a render touches become resident.
pub const STACK_SIZE: usize = 256 << 20;
