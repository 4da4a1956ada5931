//! The sign-in page.

use url::Url;

use crate::{Fields, RESOURCE, State, field};

const SCOPES: &str = "openid profile email offline_access resource.invoke chatgpt.tokens.use.direct";

/// Where the browser is sent, or the name of the parameter that is wrong.
pub(crate) fn redirect(state: &mut State, mut query: Fields) -> Result<Url, &'static str> {
    let mut address = Url::parse(field(&query, "redirect_uri")).map_err(|_| "redirect_uri")?;
    let is_new = field(&query, "client_id") == "dynamic_agent_client";
    let uuid = field(&query, "ext_agent_host_id").strip_prefix("urn:uuid:").unwrap_or_default();
    let checks = [
        ("redirect_uri", address.host_str() == Some("127.0.0.1") && address.path() == "/auth/callback"),
        ("client_id", is_new || state.clients.iter().any(|known| known == field(&query, "client_id"))),
        ("agent_name_hint", query.contains_key("agent_name_hint") == is_new),
        ("ext_agent_host_id", uuid.split('-').map(str::len).eq([8, 4, 4, 4, 12])),
        ("response_type", field(&query, "response_type") == "code"),
        ("scope", field(&query, "scope") == SCOPES),
        ("resource", field(&query, "resource") == RESOURCE),
        ("code_challenge_method", field(&query, "code_challenge_method") == "S256"),
        ("state", query.contains_key("state")),
        ("nonce", query.contains_key("nonce")),
    ];
    if let Some((wrong, _)) = checks.into_iter().find(|(_, holds)| !holds) {
        return Err(wrong);
    }
    let mut answer = vec![("state", query["state"].clone())];
    if state.behaviour.user_denies {
        answer.push(("error", "access_denied".to_owned()));
    } else {
        if is_new {
            let client = format!("oaiapp_{}", state.clients.len() + 1);
            answer.extend((!state.behaviour.omits_client_id).then(|| ("client_id", client.clone())));
            query.insert("client_id".to_owned(), client.clone());
            state.clients.push(client);
        }
        let code = format!("code-{}", state.requests.len());
        answer.push(("code", code.clone()));
        state.codes.insert(code, query);
    }
    address.query_pairs_mut().extend_pairs(answer);
    Ok(address)
}
