//! AES-256 in CBC mode. The password, cut or filled up with zeros, is the key; the result is the IV and the cipher
//! text in base64.

use aws_lc_rs::cipher::{
    AES_256, DecryptingKey, DecryptionContext, EncryptionContext, PaddedBlockEncryptingKey, UnboundCipherKey,
};
use aws_lc_rs::error::Unspecified;
use base64::Engine;
use gotemplate::{Context, Error, Result, Str};
use rand::RngExt;

use crate::functions::encoding::{BASE64, decode_base64};
use crate::functions::random::generator;

const BLOCK: usize = 16;

fn key(password: &[u8]) -> Result<UnboundCipherKey, Unspecified> {
    let bytes: [u8; 32] = std::array::from_fn(|position| password.get(position).copied().unwrap_or(0));
    UnboundCipherKey::new(&AES_256, &bytes)
}

pub fn encrypt(context: &mut Context, password: Str, text: Str) -> Result<String> {
    if text.is_empty() {
        return Ok(String::new());
    }
    context.budget().reserve(3 * text.len())?;
    let iv: [u8; BLOCK] = generator(context, &[&password, &text]).random();
    let mut blocks = text.to_vec();
    key(&password)
        .and_then(PaddedBlockEncryptingKey::cbc_pkcs7)
        .and_then(|key| key.less_safe_encrypt(&mut blocks, EncryptionContext::Iv128(iv.into())))
        .map_err(Error::new)?;
    Ok(BASE64.encode([&iv[..], &blocks].concat()))
}

/// Like Helm, this trusts the last byte for the length of the padding and checks no other.
pub fn decrypt(password: Str, text: Str) -> Result<Vec<u8>> {
    if text.is_empty() {
        return Ok(Vec::new());
    }
    let decrypted = decrypt_blocks(&password, &mut decode_base64(&text)?);
    Ok(decrypted.ok_or("the password is wrong, or the text is not from encryptAES")?)
}

fn decrypt_blocks(password: &[u8], message: &mut [u8]) -> Option<Vec<u8>> {
    let (iv, blocks) = message.split_first_chunk_mut::<BLOCK>()?;
    let key = key(password).and_then(DecryptingKey::cbc).ok()?;
    let padded = key.decrypt(blocks, DecryptionContext::Iv128((*iv).into())).ok()?;
    Some(padded[..padded.len().checked_sub((*padded.last()?).into())?].to_vec())
}
