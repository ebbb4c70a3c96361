//! The path from a resource to a release record, which the operator, its commands and its webhook share.

mod adoption;
mod pool;
mod reader;
mod recipe;
mod renderer;
pub mod sources;
mod subject;
pub mod values;

pub use reader::{Reader, lookup_digest};
pub use recipe::{Recipe, Task};
pub use renderer::Renderer;
pub use subject::Subject;

use crate::cluster::api::ApiError;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0} is cluster-scoped, so its watch needs a targetNamespace")]
    NoNamespace(String),
    #[error("the name is longer than the 53 characters that Helm allows a release")]
    LongName,
    #[error("the spec is not a map")]
    Spec,
    #[error("the values nest deeper than {} levels", crate::cluster::json::DEEPEST)]
    TooDeep,
    #[error(transparent)]
    Source(#[from] sources::Error),
    #[error(transparent)]
    Chart(#[from] chart::Error),
    #[error(transparent)]
    Role(#[from] role::Error),
    #[error(transparent)]
    Release(#[from] crate::release::Error),
    #[error("the renderer crashed; this is a bug")]
    Crashed,
}

impl Error {
    fn discovery(cause: ApiError) -> Self {
        crate::release::Error::Discovery(cause).into()
    }

    /// The form for a terminal, which may quote rendered text.
    pub fn report(&self) -> String {
        match self {
            Self::Chart(error) => error.report(),
            Self::Role(error) => error.report(),
            other => other.to_string(),
        }
    }
}
