//! Versions and version ranges in the dialect that Helm uses (Masterminds/semver 3.4).

mod constraint;
mod version;

pub use constraint::Constraint;
pub use version::Version;

/// Why a version or a range could not be read.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The text is not a version.
    #[error("invalid semantic version")]
    Version,
    /// A numeric part of a pre-release has a leading zero.
    #[error("version segment starts with 0")]
    LeadingZero,
    /// The text is not a range.
    #[error("improper constraint: {0}")]
    Constraint(String),
}
