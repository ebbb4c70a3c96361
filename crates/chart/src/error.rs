//! What can go wrong with a chart.

/// A failure to load or render. `Display` is one line and never quotes rendered text.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("invalid Kubernetes version {0:?}: expected MAJOR.MINOR or MAJOR.MINOR.PATCH")]
    KubeVersionSyntax(String),
}

impl Error {
    /// The full form, for a terminal.
    pub fn report(&self) -> String {
        self.to_string()
    }
}
