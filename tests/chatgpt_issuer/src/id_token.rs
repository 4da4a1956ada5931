//! ID tokens, signed with RS256 by a key that is made once for each process.

use std::sync::LazyLock;
use std::time::SystemTime;

use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::rsa::{KeyPair, KeySize};
use aws_lc_rs::signature::{KeyPair as _, RSA_PKCS1_SHA256};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use serde_json::{Value, json};

use crate::Behaviour;

static KEY: LazyLock<KeyPair> = LazyLock::new(|| KeyPair::generate(KeySize::Rsa2048).unwrap());

/// The published keys. The first is of another kind, which a client has to pass over.
pub(crate) fn key_set() -> Value {
    let modulus = BASE64.encode(KEY.public_key().modulus().big_endian_without_leading_zero());
    let exponent = BASE64.encode(KEY.public_key().exponent().big_endian_without_leading_zero());
    json!({ "keys": [
        { "kty": "EC", "kid": "other", "crv": "P-256" },
        { "kty": "RSA", "kid": "current", "n": modulus, "e": exponent },
    ] })
}

pub(crate) fn make(issuer: &str, client: &str, nonce: &str, behaviour: &Behaviour) -> String {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs();
    let mut claims = json!({
        "iss": issuer,
        "aud": [client],
        "sub": "user-1",
        "email": "ada@example.invalid",
        "nonce": nonce,
        "iat": now,
        "exp": now + 3600,
    });
    for (name, value) in behaviour.claims.as_object().into_iter().flatten() {
        claims[name] = value.clone();
    }
    let header = json!({ "alg": "RS256", "typ": "JWT", "kid": "current" });
    let body = format!("{}.{}", BASE64.encode(header.to_string()), BASE64.encode(claims.to_string()));
    let signed = if behaviour.forges_signature { "something else" } else { &body };
    let mut signature = vec![0; KEY.public_modulus_len()];
    KEY.sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), signed.as_bytes(), &mut signature).unwrap();
    format!("{body}.{}", BASE64.encode(signature))
}
