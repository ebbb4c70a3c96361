//! Versions and version ranges in the dialect that Helm uses (Masterminds/semver 3.4).

mod constraint;
mod version;

pub use constraint::Constraint;
pub use version::Version;

/// Bytes in a version, so that copying and comparing one take constant time.
const MAX_LENGTH: usize = 512;

/// Why a version or a range could not be read.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The text is not a version.
    #[error("invalid semantic version")]
    Version,
    /// The text is longer than any real version.
    #[error("version exceeds the limit of {MAX_LENGTH} bytes")]
    TooLong,
    /// A numeric part of a pre-release has a leading zero.
    #[error("version segment starts with 0")]
    LeadingZero,
    /// The text is not a range.
    #[error("improper constraint: {0}")]
    Constraint(String),
}
