//! Passwords, ciphers, keys and certificates.

pub mod aes;
pub mod certificates;
pub mod keys;
pub mod passwords;

use gotemplate::Context;

/// The budget's charge for an operation that is slow by design: one RSA-2048 key, bcrypt hash or scrypt key.
const SLOW_OPERATION_STEPS: usize = 100_000;

/// Whether a key, certificate or hash is replaced by something quick that only looks like one. It costs the same steps,
/// so that a render that makes too many is refused before it has made any.
fn wants_stand_in(context: &Context) -> bool {
    context.is_stable() || context.leaves_out_slow_work()
}
