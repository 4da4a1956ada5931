//! Requests to an authorization server: registering, redeeming a code, and refreshing or revoking a token.

use std::borrow::Cow;

use futures_util::future::BoxFuture;
use oauth2::basic::{BasicErrorResponse, BasicRevocationErrorResponse, BasicTokenIntrospectionResponse};
use oauth2::{
    AsyncHttpClient, AuthType, AuthorizationCode, ClientId, ClientSecret, EndpointNotSet, EndpointSet,
    HttpRequest, HttpResponse, PkceCodeVerifier, RedirectUrl, RefreshToken, RequestTokenError,
    StandardRevocableToken, TokenUrl,
};
use reqwest::Method;
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use serde::{Deserialize, Serialize};
use serde_json::json;
use url::{Url, form_urlencoded};

use crate::error::reason;
use crate::{Error, Grant, Tokens, web};

/// The library's client, with only its token endpoint set.
type LibraryClient = oauth2::Client<
    BasicErrorResponse,
    Grant,
    BasicTokenIntrospectionResponse,
    StandardRevocableToken,
    BasicRevocationErrorResponse,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointSet,
>;

/// Pillion, as one authorization server knows it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Client {
    pub id: String,
    secret: Option<String>,
    is_secret_in_body: bool,
    token_endpoint: String,
    /// What the tokens are good for (RFC 8707).
    resource: String,
}

impl Client {
    /// A client that has no secret.
    pub fn public(id: &str, token_endpoint: &Url, resource: &str) -> Self {
        Self {
            id: id.to_owned(),
            secret: None,
            is_secret_in_body: false,
            token_endpoint: token_endpoint.to_string(),
            resource: resource.to_owned(),
        }
    }

    /// Has the server make a client (RFC 7591). It may get a secret, though it asks for none.
    pub async fn register(
        endpoint: &Url,
        redirect: &Url,
        token_endpoint: &Url,
        resource: &str,
    ) -> Result<Self, Error> {
        let metadata = json!({
            "client_name": "Pillion",
            "application_type": "native",
            "redirect_uris": [redirect.as_str()],
            "grant_types": ["authorization_code", "refresh_token"],
            "response_types": ["code"],
            "token_endpoint_auth_method": "none",
        });
        let request = web::request(Method::POST, endpoint)?.header(CONTENT_TYPE, "application/json");
        let (status, answer) = web::fetch_json(request.body(metadata.to_string())).await?;
        let Some(id) = answer["client_id"].as_str().filter(|_| status.is_success()) else {
            let reason = reason(status, &answer, &[]);
            return Err(Error::Refused(format!("The server did not register Pillion: {reason}.")));
        };
        let method = &answer["token_endpoint_auth_method"];
        let secret = answer["client_secret"].as_str().filter(|secret| !secret.is_empty() && method != "none");
        Ok(Self {
            secret: secret.map(str::to_owned),
            is_secret_in_body: method == "client_secret_post",
            ..Self::public(id, token_endpoint, resource)
        })
    }

    pub(crate) async fn redeem(
        &self,
        code: &str,
        verifier: PkceCodeVerifier,
        redirect: &Url,
    ) -> Result<Grant, Error> {
        let endpoint = self.token_endpoint(&[code, verifier.secret()])?;
        let client = self.library_client(&endpoint);
        let request = client
            .exchange_code(AuthorizationCode::new(code.to_owned()))
            .set_pkce_verifier(verifier)
            .set_redirect_uri(Cow::Owned(RedirectUrl::from_url(redirect.clone())))
            .add_extra_param("resource", &self.resource);
        endpoint.outcome(request.request_async(&endpoint).await)
    }

    /// The old refresh token stays, unless the server replaces it.
    pub(crate) async fn refresh(&self, refresh_token: &str) -> Result<Tokens, Error> {
        let endpoint = self.token_endpoint(&[refresh_token])?;
        let client = self.library_client(&endpoint);
        let token = RefreshToken::new(refresh_token.to_owned());
        let request = client.exchange_refresh_token(&token).add_extra_param("resource", &self.resource);
        let mut tokens = endpoint.outcome(request.request_async(&endpoint).await)?.tokens();
        tokens.refresh.get_or_insert_with(|| refresh_token.to_owned());
        Ok(tokens)
    }

    /// Ends a public client's login at the server (RFC 7009). The library's own request refuses a server on
    /// loopback, which has no TLS.
    pub async fn revoke(&self, endpoint: &Url, refresh_token: &str) -> Result<(), Error> {
        let fields =
            [("token", refresh_token), ("token_type_hint", "refresh_token"), ("client_id", &self.id)];
        let body = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        let request =
            web::request(Method::POST, endpoint)?.header(CONTENT_TYPE, "application/x-www-form-urlencoded");
        let (status, answer) = web::fetch_json(request.body(body)).await?;
        if status.is_success() {
            return Ok(());
        }
        let reason = reason(status, &answer, &[refresh_token]);
        Err(Error::Failed(format!("{} did not revoke the token: {reason}.", web::origin(endpoint))))
    }

    fn token_endpoint(&self, sent: &[&str]) -> Result<TokenEndpoint, Error> {
        let sent = sent.iter().map(|secret| (*secret).to_owned()).chain(self.secret.clone()).collect();
        Ok(TokenEndpoint { url: web::parse(&self.token_endpoint)?, sent })
    }

    fn library_client(&self, endpoint: &TokenEndpoint) -> LibraryClient {
        let client = oauth2::Client::new(ClientId::new(self.id.clone()))
            .set_auth_type(if self.is_secret_in_body { AuthType::RequestBody } else { AuthType::BasicAuth })
            .set_token_uri(TokenUrl::from_url(endpoint.url.clone()));
        match &self.secret {
            Some(secret) => client.set_client_secret(ClientSecret::new(secret.clone())),
            None => client,
        }
    }
}

/// Sends the library's request with Pillion's HTTP client. It judges a failure itself, since the library's errors
/// lack the status, which tells a dead token from a server that is down.
struct TokenEndpoint {
    url: Url,
    /// The request's secrets, which no error may repeat.
    sent: Vec<String>,
}

impl TokenEndpoint {
    async fn send(&self, request: HttpRequest) -> Result<HttpResponse, Error> {
        let (mut head, body) = request.into_parts();
        // `fetch_json` sets it.
        head.headers.remove(ACCEPT);
        let request = web::request(head.method, &self.url)?.headers(head.headers).body(body);
        let (status, answer) = web::fetch_json(request).await?;
        if status.is_success() && answer["access_token"].as_str().is_some_and(|token| !token.is_empty()) {
            return Ok(HttpResponse::new(answer.to_string().into_bytes()));
        }
        let sent: Vec<_> = self.sent.iter().map(String::as_str).collect();
        let cause = format!("{} gave no token: {}.", web::origin(&self.url), reason(status, &answer, &sent));
        let is_refused = match status.as_u16() {
            400 | 401 => true,
            // Without an `error`, it may be the page of a firewall or a proxy.
            200..300 | 403 => !answer["error"].is_null(),
            _ => false,
        };
        Err(match is_refused {
            true => Error::Refused(cause + " Log in again."),
            false => Error::Failed(cause + " Try again later."),
        })
    }

    fn outcome(
        &self,
        outcome: Result<Grant, RequestTokenError<Error, BasicErrorResponse>>,
    ) -> Result<Grant, Error> {
        match outcome {
            Ok(grant) => {
                grant.tokens().teach_masker();
                Ok(grant)
            }
            Err(RequestTokenError::Request(error)) => Err(error),
            // The parser's own message could quote a token.
            Err(_) => Err(Error::Failed(format!(
                "{} sent tokens in a form that Pillion cannot read. Try again later.",
                web::origin(&self.url)
            ))),
        }
    }
}

impl<'a> AsyncHttpClient<'a> for TokenEndpoint {
    type Error = Error;
    type Future = BoxFuture<'a, Result<HttpResponse, Error>>;

    fn call(&'a self, request: HttpRequest) -> Self::Future {
        Box::pin(self.send(request))
    }
}
