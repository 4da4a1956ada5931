//! What a token endpoint grants, and the part of it that is kept.

use std::time::{Duration, SystemTime};

use oauth2::basic::BasicTokenType;
use oauth2::{AccessToken, RefreshToken, Scope, TokenResponse};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A token is renewed this many seconds before it expires, or at half of a shorter life.
const MARGIN_SECONDS: u64 = 60;

#[derive(Clone, Serialize, Deserialize)]
pub struct Tokens {
    pub access: String,
    pub refresh: Option<String>,
    /// In seconds since 1970.
    renew_at: Option<u64>,
}

impl Tokens {
    pub(crate) fn is_due(&self) -> bool {
        self.renew_at.is_some_and(|time| time <= now())
    }

    pub(crate) fn teach_masker(&self) {
        for token in std::iter::once(&self.access).chain(&self.refresh) {
            pillion_secrets::learn_key("token", token);
        }
    }
}

/// A token endpoint's answer. Unlike the library's standard type, it does without `token_type`, and takes
/// `expires_in` as a string too, as some servers send it.
#[derive(Debug, Serialize, Deserialize)]
pub struct Grant {
    access_token: AccessToken,
    refresh_token: Option<RefreshToken>,
    #[serde(default)]
    expires_in: Value,
    #[serde(default)]
    scope: Value,
    /// A JWT. The library's type for it keeps it out of `Debug`.
    id_token: Option<AccessToken>,
}

impl Grant {
    pub fn tokens(&self) -> Tokens {
        let life = self.expires_in().map(|life| life.as_secs());
        Tokens {
            access: self.access_token.secret().clone(),
            refresh: self
                .refresh_token
                .as_ref()
                .map(|token| token.secret().clone())
                .filter(|token| !token.is_empty()),
            renew_at: life.map(|life| now().saturating_add(life - MARGIN_SECONDS.min(life / 2))),
        }
    }

    /// Whether the server says that it granted this scope.
    pub fn has_scope(&self, scope: &str) -> bool {
        self.scope.as_str().is_some_and(|granted| granted.split_whitespace().any(|one| one == scope))
    }

    pub(crate) fn id_token(&self) -> Option<&str> {
        self.id_token.as_ref().map(|token| token.secret().as_str())
    }
}

impl TokenResponse for Grant {
    type TokenType = BasicTokenType;

    fn access_token(&self) -> &AccessToken {
        &self.access_token
    }

    fn token_type(&self) -> &BasicTokenType {
        &BasicTokenType::Bearer
    }

    fn expires_in(&self) -> Option<Duration> {
        let seconds = self.expires_in.as_u64().or_else(|| self.expires_in.as_str()?.parse().ok());
        seconds.map(Duration::from_secs)
    }

    fn refresh_token(&self) -> Option<&RefreshToken> {
        self.refresh_token.as_ref()
    }

    /// The library never asks for these. `has_scope` reads them.
    fn scopes(&self) -> Option<&Vec<Scope>> {
        None
    }
}

fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_secs())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn tokens(answer: Value) -> Tokens {
        serde_json::from_value::<Grant>(answer).unwrap().tokens()
    }

    #[test]
    fn a_token_is_due_a_minute_early_however_its_life_is_written() {
        for life in [json!(3600), json!("3600")] {
            let before = now();
            let renew_at = tokens(json!({ "access_token": "a", "expires_in": life })).renew_at.unwrap();
            assert!((before + 3540..=now() + 3540).contains(&renew_at));
        }
        assert!(!tokens(json!({ "access_token": "a" })).is_due());
    }
}
