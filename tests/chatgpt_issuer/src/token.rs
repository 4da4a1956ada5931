//! The token endpoint and the revocation endpoint.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::{Fields, RESOURCE, State, access_token, field, id_token, refresh_token};

pub(crate) fn grant(state: &mut State, origin: &str, form: &Fields) -> Result<Value, &'static str> {
    match field(form, "grant_type") {
        _ if field(form, "resource") != RESOURCE => Err("invalid_target"),
        "authorization_code" => redeem(state, origin, form),
        "refresh_token" => refresh(state, form),
        _ => Err("unsupported_grant_type"),
    }
}

pub(crate) fn revoke(state: &mut State, form: &Fields) -> Result<Value, &'static str> {
    let client = field(form, "client_id");
    state.refresh_tokens.retain(|token, owner| token != field(form, "token") || owner != client);
    Ok(Value::Null)
}

fn redeem(state: &mut State, origin: &str, form: &Fields) -> Result<Value, &'static str> {
    let query = state.codes.remove(field(form, "code")).ok_or("invalid_grant")?;
    let challenge = BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(field(form, "code_verifier")));
    let is_same = ["client_id", "redirect_uri"].iter().all(|name| query.get(*name) == form.get(*name));
    if !is_same || field(&query, "code_challenge") != challenge {
        return Err("invalid_grant");
    }
    let mut answer = new_tokens(state, &query["client_id"]);
    let behaviour = &state.behaviour;
    answer["id_token"] = id_token::make(origin, &query["client_id"], &query["nonce"], behaviour).into();
    answer["scope"] = if behaviour.user_withholds_plan { "openid email" } else { &query["scope"] }.into();
    Ok(answer)
}

fn refresh(state: &mut State, form: &Fields) -> Result<Value, &'static str> {
    let token = field(form, "refresh_token");
    if !state.used_refresh_tokens.insert(token.to_owned()) {
        state.refresh_tokens.clear();
        return Err("refresh_token_reused");
    }
    let client = state.refresh_tokens.remove(token).filter(|client| client == field(form, "client_id"));
    Ok(new_tokens(state, &client.ok_or("invalid_grant")?))
}

fn new_tokens(state: &mut State, client: &str) -> Value {
    state.grants += 1;
    state.refresh_tokens.insert(refresh_token(state.grants), client.to_owned());
    json!({
        "token_type": "Bearer",
        "access_token": access_token(state.grants),
        "refresh_token": refresh_token(state.grants),
        "expires_in": 3600,
    })
}
