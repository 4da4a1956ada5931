//! The loopback address that the browser comes back to.

use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use url::Url;

use crate::Error;
use crate::error::quote;

const HEAD_BYTES: u64 = 64 << 10;
const HEAD_LIMIT: Duration = Duration::from_secs(10);
const MOST_CONNECTIONS: usize = 32;

pub struct Listener {
    url: Url,
    socket: TcpListener,
}

/// The address that the authorization server sent the browser to.
pub struct Callback {
    address: Url,
    /// The browser that waits for an answer. `None` if the user pasted the address.
    browser: Option<TcpStream>,
}

impl Listener {
    /// Listens on a free port of 127.0.0.1, for visits to `path`.
    pub async fn open(path: &str) -> Result<Self, Error> {
        let failed = |error| Error::Failed(format!("Cannot listen on 127.0.0.1 for the browser: {error}."));
        let socket = TcpListener::bind((std::net::Ipv4Addr::LOCALHOST, 0)).await.map_err(failed)?;
        let url = crate::web::parse(&format!("http://{}{path}", socket.local_addr().map_err(failed)?))?;
        Ok(Self { url, socket })
    }

    /// The redirect URI.
    pub fn url(&self) -> &Url {
        &self.url
    }

    /// The first visit with this `state`. Any other is turned away, and cannot end the login.
    pub(crate) async fn visit(&self, state: &str) -> Callback {
        // Browsers open connections that they never use, so none may hold up the next.
        let mut reading = FuturesUnordered::new();
        loop {
            tokio::select! {
                accepted = self.socket.accept(), if reading.len() < MOST_CONNECTIONS => match accepted {
                    Ok((stream, _)) => reading.push(tokio::time::timeout(HEAD_LIMIT, self.read(stream))),
                    Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
                },
                Some(read) = reading.next() => match read {
                    Ok(Some(visit)) if visit.is_for(&self.url, state) => return visit,
                    Ok(Some(visit)) => visit.write("400 Bad Request", "Pillion did not begin this login.").await,
                    _ => {}
                },
            }
        }
    }

    async fn read(&self, mut stream: TcpStream) -> Option<Callback> {
        let mut lines = BufReader::new((&mut stream).take(HEAD_BYTES)).lines();
        let first = lines.next_line().await.ok()??;
        while !lines.next_line().await.ok()??.is_empty() {}
        let address = self.url.join(first.split(' ').nth(1)?).ok()?;
        Some(Callback { address, browser: Some(stream) })
    }
}

impl Callback {
    pub(crate) fn pasted(address: Url) -> Self {
        Self { address, browser: None }
    }

    pub(crate) fn is_for(&self, redirect: &Url, state: &str) -> bool {
        self.address.path() == redirect.path() && self.get("state").as_deref() == Some(state)
    }

    /// A parameter of the query.
    pub fn get(&self, name: &str) -> Option<String> {
        self.address.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
    }

    /// The authorization code, or why the server gave none.
    pub fn code(&self) -> Result<String, Error> {
        let error = self.get("error");
        if let Some(code) = self.get("code").filter(|_| error.is_none()) {
            return Ok(code);
        }
        let reason = self.get("error_description").or(error).unwrap_or("no reason given".to_owned());
        Err(Error::Refused(format!("The login was refused: {}. Log in again.", quote(&reason, &[]))))
    }

    /// Tells the browser how the login ended.
    pub async fn answer(self, is_done: bool) {
        match is_done {
            true => self.write("200 OK", "You are logged in. You can close this page.").await,
            false => self.write("400 Bad Request", "The login failed. Pillion shows the reason.").await,
        }
    }

    async fn write(self, status: &str, text: &str) {
        let Some(mut browser) = self.browser else { return };
        let head = "Content-Type: text/plain; charset=utf-8\r\nCache-Control: no-store\r\nConnection: close";
        let page = format!("HTTP/1.1 {status}\r\n{head}\r\nContent-Length: {}\r\n\r\n{text}", text.len());
        let _ = browser.write_all(page.as_bytes()).await;
    }
}
