//! Passwords, ciphers, keys and certificates.

pub mod aes;
pub mod certificates;
pub mod keys;
pub mod passwords;

use gotemplate::Context;

/// The slow work of making a 2048-bit RSA key. All other amounts are in proportion to the time that they take.
const RSA_2048_WORK: usize = 100;

/// The slow work of checking a key in PEM and signing with it, which grows with its length up to RSA's 8192 bits.
fn signing_work(key: &[u8]) -> usize {
    (key.len().saturating_pow(2) / 500_000).clamp(2, RSA_2048_WORK)
}

/// Whether a key, certificate or hash is replaced by something quick that only looks like one. It is charged alike, so
/// that a render that makes too many is refused before it has made any.
fn wants_stand_in(context: &Context) -> bool {
    context.is_stable() || context.leaves_out_slow_work()
}
