//! Password hashes, and passwords derived by the Master Password algorithm. As in Helm, a refused argument does not
//! fail the render: the complaint is the result.

use aws_lc_rs::hmac;
use base64::Engine;
use base64::engine::general_purpose::{GeneralPurpose, NO_PAD};
use gotemplate::{Context, Error, Result, Str};
use rand::RngExt;

use super::{RSA_2048_WORK, wants_stand_in};
use crate::functions::random::generator;

const BCRYPT_COST: u32 = 10;
const BCRYPT_MAX_LENGTH: usize = 72;

pub fn bcrypt(context: &mut Context, password: Str) -> Result<String> {
    if password.len() > BCRYPT_MAX_LENGTH {
        return Ok("failed to encrypt string with bcrypt: bcrypt: password length exceeds 72 bytes".into());
    }
    let mut generator = generator(context, &[&password]);
    let salt: [u8; 16] = generator.random();
    context.budget().slow_work(RSA_2048_WORK * 3 / 4)?;
    if wants_stand_in(context) {
        let base64 = GeneralPurpose::new(&base64::alphabet::BCRYPT, NO_PAD);
        let stand_in: [u8; 23] = generator.random();
        return Ok(format!("$2a${BCRYPT_COST}${}{}", base64.encode(salt), base64.encode(stand_in)));
    }
    let hash = bcrypt::hash_with_salt(password, BCRYPT_COST, salt).map_err(Error::new)?;
    Ok(hash.format_for_version(bcrypt::Version::TwoA))
}

pub fn htpasswd(context: &mut Context, user: Str, password: Str) -> Result<Vec<u8>> {
    if user.contains(&b':') {
        return Ok([b"invalid username: ", &user[..]].concat());
    }
    Ok([&user[..], b":", bcrypt(context, password)?.as_bytes()].concat())
}

/// The shapes that a kind of password can take; each letter stands for a class of characters.
fn shapes(kind: &[u8]) -> Option<&'static str> {
    Some(match kind {
        b"maximum" => "anoxxxxxxxxxxxxxxxxx axxxxxxxxxxxxxxxxxno",
        b"long" => {
            "CvcvnoCvcvCvcv CvcvCvcvnoCvcv CvcvCvcvCvcvno CvccnoCvcvCvcv CvccCvcvnoCvcv CvccCvcvCvcvno CvcvnoCvccCvcv \
             CvcvCvccnoCvcv CvcvCvccCvcvno CvcvnoCvcvCvcc CvcvCvcvnoCvcc CvcvCvcvCvccno CvccnoCvccCvcv CvccCvccnoCvcv \
             CvccCvccCvcvno CvcvnoCvccCvcc CvcvCvccnoCvcc CvcvCvccCvccno CvccnoCvcvCvcc CvccCvcvnoCvcc CvccCvcvCvccno"
        }
        b"medium" => "CvcnoCvc CvcCvcno",
        b"short" => "Cvcn",
        b"basic" => "aaanaaan aannaaan aaannaaa",
        b"pin" => "nnnn",
        _ => return None,
    })
}

fn characters(class: u8) -> &'static [u8] {
    match class {
        b'C' => b"BCDFGHJKLMNPQRSTVWXYZ",
        b'c' => b"bcdfghjklmnpqrstvwxyz",
        b'v' => b"aeiou",
        b'a' => b"AEIOUaeiouBCDFGHJKLMNPQRSTVWXYZbcdfghjklmnpqrstvwxyz",
        b'n' => b"0123456789",
        b'o' => b"@&%?,=[]_:-+*$#!'^~;()/.",
        _ => b"AEIOUaeiouBCDFGHJKLMNPQRSTVWXYZbcdfghjklmnpqrstvwxyz0123456789!@#$%^&*()",
    }
}

fn scoped(name: &[u8]) -> Vec<u8> {
    [b"com.lyndir.masterpassword", &(name.len() as u32).to_be_bytes()[..], name].concat()
}

pub fn derive(context: &mut Context, counter: u32, kind: Str, password: Str, user: Str, site: Str) -> Result<Vec<u8>> {
    let Some(shapes) = shapes(&kind) else { return Ok([b"cannot find password template ", &kind[..]].concat()) };
    context.budget().slow_work(3 * RSA_2048_WORK)?;
    let mut key = [0; 64];
    if !context.leaves_out_slow_work() {
        let cost = scrypt::Params::new(15, 8, 2).map_err(Error::new)?;
        scrypt::scrypt(&password, &scoped(&user), &cost, &mut key).map_err(Error::new)?;
    }
    let message = [scoped(&site), counter.to_be_bytes().into()].concat();
    let seed = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), &message);
    let seed = seed.as_ref();
    let shape = choose(&shapes.split(' ').collect::<Vec<_>>(), seed[0]);
    Ok(shape.bytes().zip(&seed[1..]).map(|(class, &byte)| choose(characters(class), byte)).collect())
}

fn choose<T: Copy>(options: &[T], byte: u8) -> T {
    options[usize::from(byte) % options.len()]
}
