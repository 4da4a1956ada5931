//! Why a request, a login or the start of a server failed. No message holds a secret.

use std::time::Duration;

use reqwest::header::HeaderName;

const REGISTER_BY_HAND: &str = "Register an app with the service, and give its client id.";

/// Why a call of a tool, or a request for a resource or a prompt, has no reply.
#[derive(Debug, thiserror::Error)]
pub enum RequestError {
    #[error("The arguments of an MCP tool must be a JSON object.")]
    ArgumentsNotAnObject,
    #[error("The MCP server `{server}` refused. {reason}")]
    Refused { server: String, reason: String },
    #[error(
        "The MCP server `{server}` did not answer within {limit:?}, so the request was cancelled. \
         It may have taken effect. If it needs longer, raise the server's timeout."
    )]
    TimedOut { server: String, limit: Duration },
    #[error(
        "The MCP server `{server}` failed before it answered. The request was not sent again; \
         check whether it took effect before you repeat it. {cause}"
    )]
    ConnectionLost { server: String, cause: String },
    #[error("The MCP server `{server}` is not available. {cause}")]
    Unavailable { server: String, cause: String },
    #[error("The MCP server `{server}` needs a login. Log in to it, or correct the key in its headers.")]
    NeedsLogin { server: String },
}

/// Why a login failed. The addresses in it are fit to be shown.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum LoginError {
    #[error(transparent)]
    OAuth(#[from] pillion_oauth::Error),
    #[error("The server asks for a login to another address than its own. Check its URL.")]
    OtherResource,
    #[error("{issuer} offers no OAuth login. If the server takes a key, set it as a header.")]
    NotOffered { issuer: String },
    #[error("{issuer} names another issuer than itself. Tell its operator.")]
    OtherIssuer { issuer: String },
    #[error("{issuer} lacks PKCE with S256, which a safe login needs.")]
    NoPkce { issuer: String },
    #[error("The server's login names an invalid address. Tell its operator.")]
    InvalidAddress,
    #[error("A login through {address} is not safe: it needs a remote https:// address.")]
    UnsafeAddress { address: String },
    #[error("The login came back from another authority than it went to. Log in again.")]
    OtherSender,
    #[error("The server lets no client register itself. {REGISTER_BY_HAND}")]
    NoRegistration,
    #[error("{0} {REGISTER_BY_HAND}")]
    RegistrationRefused(pillion_oauth::Error),
}

/// Why a server's configuration gives no transport to talk over.
#[derive(Debug, thiserror::Error)]
pub(crate) enum StartError {
    #[error("Cannot start `{program}`: {source}.")]
    Spawn { program: String, source: std::io::Error },
    #[error("A header's name is not valid. Correct it.")]
    HeaderName,
    #[error("The value of the header `{0}` is not valid. Correct it.")]
    HeaderValue(HeaderName),
    #[error(transparent)]
    Address(#[from] pillion_oauth::Error),
}
