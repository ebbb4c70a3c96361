//! Passwords, ciphers, keys and certificates.

pub mod aes;
pub mod certificates;
pub mod keys;
pub mod passwords;

/// The budget's charge for an operation that is slow by design: one RSA-2048 key, bcrypt hash or scrypt key.
const SLOW_OPERATION_STEPS: usize = 200_000;
