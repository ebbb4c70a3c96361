//! Content digests, as registries and chart repositories write them.

use sha2::{Digest, Sha256};

/// The SHA-256 of `content`, as `sha256:HEX`.
pub fn digest(content: impl AsRef<[u8]>) -> String {
    let hex: String = Sha256::digest(content).iter().map(|byte| format!("{byte:02x}")).collect();
    format!("sha256:{hex}")
}
