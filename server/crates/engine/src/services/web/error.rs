//! Why a request to the web failed. Each message completes "Cannot fetch it: …".

use std::time::Duration;

use pillion_text::one_line;
use reqwest::StatusCode;

#[derive(Debug, thiserror::Error)]
pub(crate) enum WebError {
    #[error("it is no URL: {0}")]
    NotAUrl(#[from] url::ParseError),
    #[error("only http and https are fetched")]
    OtherScheme,
    #[error("a URL with a name or password in it is not fetched")]
    Credentials,
    #[error("it took over {} s", .0.as_secs())]
    TimedOut(Duration),
    /// The host's name could not be looked up, or a thread could not start.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// The connection failed. It holds the innermost cause, which does not name the URL.
    #[error("{0}")]
    Connection(String),
    #[error("it redirects to {}, and {cause}", one_line(location, 200))]
    BadRedirect { location: String, cause: Box<dyn std::error::Error + Send + Sync> },
    /// `text` is the start of a page that came with an error status. The answer of a webhook has none.
    #[error("it answered {status}{}", text.as_ref().map(|text| format!(". {text}")).unwrap_or_default().trim_end())]
    Status { status: StatusCode, text: Option<String> },
    #[error("it is no text, but {}", if content_type.is_empty() { "binary" } else { content_type })]
    NotText { content_type: String },
    #[error("its HTML nests deeper than {0} levels")]
    HtmlTooDeep(usize),
    #[error(transparent)]
    Html(Box<dyn std::error::Error + Send + Sync>),
    #[error("its HTML cannot be converted")]
    ConverterCrashed,
}

impl From<reqwest::Error> for WebError {
    fn from(error: reqwest::Error) -> Self {
        Self::Connection(pillion_oauth::web::cause(error))
    }
}
