//! Providers, the keys that an editor lends, and the sign-in with ChatGPT.

use serde::{Deserialize, Serialize};

/// The providers that can take a key or a sign-in.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct ProvidersResult {
    pub providers: Vec<Provider>,
    /// The path of the user's own settings file.
    pub settings_file: String,
}

/// A provider of models.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Provider {
    /// The provider's name in the settings and in a model's id.
    pub name: String,
    /// The provider's name for people.
    pub title: String,
    /// The address of the page on which the user can make a key.
    pub key_page: Option<String>,
    /// Whether the provider takes a sign-in in place of a key.
    pub signs_in: bool,
    /// Where the provider's key comes from now, in words. It is never the key itself.
    pub key: Option<String>,
}

/// Lends a key to the server's process, or takes it back.
#[derive(Clone, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
pub struct KeyParams {
    pub provider: String,
    /// The key to lend. Without one, the key that was lent before is taken back.
    pub key: Option<String>,
    /// Whether to try the key first, and to fail if the provider refuses it.
    pub check: Option<bool>,
}

/// A sign-in that has begun.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct BeginSignInResult {
    /// The page that the user must open.
    pub url: String,
    /// The email address that the sign-in is bound to, if the user has signed in before.
    pub account: Option<String>,
}

/// How a sign-in has ended. A failed sign-in is an error instead.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct WaitForSignInResult {
    /// Whether the user is signed in, which is false after a cancel.
    pub signed_in: bool,
    /// What to tell the user.
    pub message: String,
}

/// Completes a sign-in whose browser runs on another machine.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct PasteSignInParams {
    /// The address that the browser ended on.
    pub address: String,
}

/// What a sign-out has achieved.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct SignOutResult {
    /// What to tell the user.
    pub message: String,
    /// Whether the tokens could not be revoked. They are deleted from this machine in any case.
    pub is_still_valid: bool,
}
