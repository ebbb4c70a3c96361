//! Private keys in the PEM forms that Helm writes: PKCS #1 for RSA, SEC 1 for ECDSA and PKCS #8 for Ed25519.

use gotemplate::{Context, Error, Result, Str};
use num_bigint::BigUint;
use pem::{EncodeConfig, LineEnding, Pem};
use rand::RngExt;
use rand::rngs::StdRng;
use rcgen::{KeyPair, RsaKeySize};
use yasna::{ASN1Result, Tag};

use super::{RSA_2048_WORK, wants_stand_in};
use crate::functions::random::generator;

pub const RSA_LABEL: &str = "RSA PRIVATE KEY";
const EC_LABEL: &str = "EC PRIVATE KEY";
const DSA_LABEL: &str = "DSA PRIVATE KEY";
const PKCS8_LABEL: &str = "PRIVATE KEY";

/// A public group of 2048 and 256 bits from `openssl genpkey -genparam`. Any number of keys may share one.
const DSA_PARAMETERS: &str = include_str!("dsa_parameters.pem");

pub fn to_pem(label: &str, der: &[u8]) -> String {
    pem::encode_config(&Pem::new(label, der), EncodeConfig::new().set_line_ending(LineEnding::LF))
}

/// What a stable render shows in place of a key or certificate of about `size` bytes.
pub fn stand_in(generator: &mut StdRng, label: &str, size: usize) -> String {
    let mut bytes = vec![0u8; size];
    generator.fill(&mut bytes[..]);
    to_pem(label, &bytes)
}

/// A key that can sign, with its text.
pub struct Key {
    pub pair: KeyPair,
    pub pem: String,
}

impl Key {
    pub fn rsa(size: RsaKeySize) -> Result<Key> {
        Key::from_generated(KeyPair::generate_rsa_for(&rcgen::PKCS_RSA_SHA256, size))
    }

    fn from_generated(pair: Result<KeyPair, rcgen::Error>) -> Result<Key> {
        let pair = pair.map_err(Error::new)?;
        Ok(Key { pem: from_pkcs8(pair.serialized_der()).map_err(Error::new)?, pair })
    }

    /// Reads the first PEM block.
    pub fn parse(text: &[u8]) -> Result<Key> {
        let block = pem::parse(text).map_err(|_| "error parsing private key: no PEM data in input")?;
        let pair =
            KeyPair::try_from(block.contents()).map_err(|error| format!("error parsing private key: {error}"))?;
        let pem = match block.tag() {
            PKCS8_LABEL => from_pkcs8(block.contents()).map_err(Error::new)?,
            RSA_LABEL | EC_LABEL => to_pem(block.tag(), block.contents()),
            other => return Err(format!("error parsing private key: invalid private key type {other}").into()),
        };
        Ok(Key { pair, pem })
    }
}

/// The encoded members of a sequence.
fn members(der: &[u8]) -> ASN1Result<Vec<Vec<u8>>> {
    yasna::parse_der(der, |reader| reader.collect_sequence_of(|member| member.read_der()))
}

fn sequence(members: &[Vec<u8>]) -> Vec<u8> {
    yasna::construct_der(|writer| {
        writer.write_sequence(|list| members.iter().for_each(|der| list.next().write_der(der)))
    })
}

/// Unwraps the key. The algorithm's parameter tells its kind: none for Ed25519, null for RSA, and a curve for ECDSA.
fn from_pkcs8(der: &[u8]) -> ASN1Result<String> {
    const NULL: [u8; 2] = [5, 0];
    let invalid = || yasna::ASN1Error::new(yasna::ASN1ErrorKind::Invalid);
    let outer = members(der)?;
    let [_version, algorithm, wrapped, ..] = &outer[..] else { return Err(invalid()) };
    let key = yasna::parse_der(wrapped, |reader| reader.read_bytes())?;
    Ok(match members(algorithm)?.get(1) {
        None => {
            let first_version = yasna::construct_der(|writer| writer.write_u8(0));
            to_pem(PKCS8_LABEL, &sequence(&[first_version, algorithm.clone(), wrapped.clone()]))
        }
        Some(parameter) if *parameter == NULL => to_pem(RSA_LABEL, &key),
        Some(curve) => {
            let curve = yasna::construct_der(|writer| writer.write_tagged(Tag::context(0), |tag| tag.write_der(curve)));
            let mut fields = members(&key)?;
            if !fields.contains(&curve) {
                fields.insert(fields.len().min(2), curve);
            }
            to_pem(EC_LABEL, &sequence(&fields))
        }
    })
}

fn dsa(generator: &mut StdRng) -> Result<String> {
    let parameters = pem::parse(DSA_PARAMETERS).map_err(Error::new)?;
    let (p, q, g) = yasna::decode_der::<(BigUint, BigUint, BigUint)>(parameters.contents()).map_err(Error::new)?;
    // The extra bytes make the bias of the remainder negligible.
    let private = BigUint::from_bytes_be(&generator.random::<[u8; 48]>()) % (&q - 1u8) + 1u8;
    let public = g.modpow(&private, &p);
    Ok(to_pem(DSA_LABEL, &yasna::encode_der(&(0i64, p, q, g, public, private))))
}

pub fn generate(context: &mut Context, kind: Str) -> Result<Str> {
    let (label, size) = match &*kind {
        b"" | b"rsa" => (RSA_LABEL, 2348),
        b"dsa" => (DSA_LABEL, 857),
        b"ecdsa" => (EC_LABEL, 121),
        b"ed25519" => (PKCS8_LABEL, 48),
        _ => return Ok([b"Unknown type ", &kind[..]].concat().into()),
    };
    let mut generator = generator(context, &[&kind]);
    context.budget().slow_work(if label == RSA_LABEL { 10 * RSA_2048_WORK } else { 2 })?;
    if wants_stand_in(context) {
        return Ok(stand_in(&mut generator, label, size).into());
    }
    let pem = match label {
        RSA_LABEL => Key::rsa(RsaKeySize::_4096)?.pem,
        DSA_LABEL => dsa(&mut generator)?,
        EC_LABEL => Key::from_generated(KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256))?.pem,
        _ => Key::from_generated(KeyPair::generate_for(&rcgen::PKCS_ED25519))?.pem,
    };
    Ok(pem.into())
}
