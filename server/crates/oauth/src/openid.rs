//! OpenID Connect: where an issuer's endpoints are, and the checks of the ID token that says who logged in.

use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use reqwest::Method;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use url::Url;

use crate::{Error, Grant, web};

/// An issuer's discovery document.
#[derive(Deserialize)]
pub struct Issuer {
    issuer: String,
    pub authorization_endpoint: Url,
    pub token_endpoint: Url,
    pub revocation_endpoint: Option<Url>,
    jwks_uri: Url,
}

/// The claims of an ID token.
#[derive(Deserialize)]
pub struct Identity {
    #[serde(rename = "sub")]
    pub subject: String,
    pub email: Option<String>,
    nonce: Option<String>,
    /// The client that the token was made for, where it names several audiences.
    #[serde(rename = "azp")]
    authorized_party: Option<String>,
}

#[derive(Deserialize)]
struct KeySet {
    keys: Vec<SigningKey>,
}

/// A key that is not RSA has no modulus and no exponent.
#[derive(Deserialize)]
struct SigningKey {
    kid: Option<String>,
    #[serde(rename = "n")]
    modulus: Option<String>,
    #[serde(rename = "e")]
    exponent: Option<String>,
}

impl Issuer {
    /// Every endpoint must be at the issuer's own origin, so that no code or token goes elsewhere.
    pub async fn discover(issuer: &str) -> Result<Self, Error> {
        let url = web::parse(&format!("{issuer}/.well-known/openid-configuration"))?;
        let found: Self = fetch(&url, "OpenID configuration").await?;
        let endpoints = [&found.authorization_endpoint, &found.token_endpoint, &found.jwks_uri];
        let is_at_home =
            endpoints.into_iter().chain(&found.revocation_endpoint).all(|one| one.origin() == url.origin());
        if !is_at_home || found.issuer.trim_end_matches('/') != issuer {
            return Err(Error::Failed(format!(
                "The OpenID configuration of {} names another server, so Pillion does not log in there.",
                web::origin(&url)
            )));
        }
        Ok(found)
    }

    /// Checks the signature, the issuer, the audience, the expiry and the nonce of the grant's ID token.
    pub async fn identify(&self, grant: &Grant, client_id: &str, nonce: &str) -> Result<Identity, Error> {
        let token = grant.id_token().ok_or_else(|| invalid("is missing"))?;
        let header = jsonwebtoken::decode_header(token).map_err(|_| invalid("is malformed"))?;
        let key = self.signing_key(header.kid.as_deref()).await?;
        let mut validation = Validation::new(Algorithm::RS256);
        validation.set_required_spec_claims(&["iss", "aud", "exp", "sub"]);
        validation.set_issuer(&[&self.issuer]);
        validation.set_audience(&[client_id]);
        let decoded = jsonwebtoken::decode::<Identity>(token, &key, &validation).map_err(|error| {
            invalid(match error.kind() {
                ErrorKind::InvalidSignature | ErrorKind::InvalidAlgorithm => "has a wrong signature",
                ErrorKind::InvalidIssuer => "is from another issuer",
                ErrorKind::InvalidAudience => "is for another client",
                ErrorKind::ExpiredSignature => "has expired, or this machine's clock is wrong",
                _ => "is malformed",
            })
        })?;
        let identity = decoded.claims;
        if identity.authorized_party.as_ref().is_some_and(|party| party != client_id) {
            return Err(invalid("is for another client"));
        }
        if identity.nonce.as_deref() != Some(nonce) {
            return Err(invalid("is from another login"));
        }
        Ok(identity)
    }

    async fn signing_key(&self, id: Option<&str>) -> Result<DecodingKey, Error> {
        let published: KeySet = fetch(&self.jwks_uri, "signing keys").await?;
        let mut fitting = published.keys.iter().filter(|key| id.is_none() || key.kid.as_deref() == id);
        let key = fitting.find_map(|key| {
            DecodingKey::from_rsa_components(key.modulus.as_ref()?, key.exponent.as_ref()?).ok()
        });
        key.ok_or_else(|| invalid("is signed with a key that the issuer does not publish"))
    }
}

async fn fetch<T: DeserializeOwned>(url: &Url, subject: &str) -> Result<T, Error> {
    let (status, document) = web::fetch_json(web::request(Method::GET, url)?).await?;
    serde_json::from_value(document).ok().filter(|_| status.is_success()).ok_or_else(|| {
        Error::Failed(format!("{} gave no {subject} (HTTP {status}). Try again later.", web::origin(url)))
    })
}

fn invalid(fault: &str) -> Error {
    Error::Failed(format!("The login's ID token {fault}. Log in again."))
}
