//! Random values. In a stable render they follow from the arguments instead.

use base64::Engine;
use gotemplate::{Context, Result, Str};
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use sha2::{Digest, Sha256};

use super::encoding::BASE64;
use crate::go::unicode::runes;

/// A cryptographic generator, seeded by the system, or in a stable render by `arguments` alone.
pub fn generator(context: &Context, arguments: &[&[u8]]) -> StdRng {
    // Passing the limit here fails the render as soon as the calling function returns.
    _ = context.budget().step(64);
    if !context.is_stable() {
        return StdRng::from_rng(&mut rand::rng());
    }
    let mut hash = Sha256::new();
    for argument in arguments {
        hash.update((argument.len() as u64).to_be_bytes());
        hash.update(argument);
    }
    StdRng::from_seed(hash.finalize().into())
}

/// Gives the function that draws strings from the printable ASCII characters that `allowed` accepts.
pub fn string_of(allowed: fn(&u8) -> bool) -> impl Fn(&mut Context, i64) -> Result<Vec<u8>> {
    move |context, length| {
        context.budget().step(length.max(0) as usize)?;
        let alphabet: Vec<u8> = (b' '..=b'~').filter(allowed).collect();
        let mut generator = generator(context, &[&alphabet, &length.to_be_bytes()]);
        Ok((0..length).map(|_| alphabet[generator.random_range(..alphabet.len())]).collect())
    }
}

pub fn bytes(context: &mut Context, count: i64) -> Result<String> {
    let count = usize::try_from(count).map_err(|_| "negative count of bytes")?;
    context.budget().reserve(count.saturating_mul(2))?;
    let mut bytes = vec![0u8; count];
    generator(context, &[&count.to_be_bytes()]).fill(&mut bytes[..]);
    Ok(BASE64.encode(bytes))
}

pub fn integer(context: &mut Context, least: i64, end: i64) -> Result<i64> {
    if least >= end {
        return Err(format!("no integer is at least {least} and less than {end}").into());
    }
    Ok(generator(context, &[&least.to_be_bytes(), &end.to_be_bytes()]).random_range(least..end))
}

pub fn shuffle(context: &mut Context, text: Str) -> Result<String> {
    context.budget().reserve(4 * text.len())?;
    let mut characters: Vec<char> = runes(&text).collect();
    characters.shuffle(&mut generator(context, &[&text]));
    Ok(characters.into_iter().collect())
}

pub fn uuid(context: &mut Context) -> String {
    let mut bytes: [u8; 16] = generator(context, &[]).random();
    // The version and the variant.
    bytes[6] = bytes[6] & 0x0f | 0x40;
    bytes[8] = bytes[8] & 0x3f | 0x80;
    [0..4, 4..6, 6..8, 8..10, 10..16].map(|group| hex::encode(&bytes[group])).join("-")
}
