//! The loopback address that the browser comes back to.

use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

const HEAD_BYTES: u64 = 64 << 10;
const HEAD_LIMIT: Duration = Duration::from_secs(10);
const MOST_CONNECTIONS: usize = 32;

pub(super) struct Listener {
    pub url: String,
    socket: TcpListener,
}

pub(super) struct Visit {
    stream: TcpStream,
    query: Vec<(String, String)>,
}

impl Listener {
    pub async fn open() -> Result<Self, String> {
        let failed = |error| format!("Cannot listen on 127.0.0.1 for the browser: {error}.");
        let socket = TcpListener::bind((std::net::Ipv4Addr::LOCALHOST, 0)).await.map_err(failed)?;
        Ok(Self { url: format!("http://{}/callback", socket.local_addr().map_err(failed)?), socket })
    }

    /// The first visit with this `state`. Any other is turned away, and cannot end the login.
    pub async fn visit(&self, state: &str) -> Visit {
        // Browsers open connections that they never use, so none may hold up the next.
        let mut reading = FuturesUnordered::new();
        loop {
            tokio::select! {
                accepted = self.socket.accept(), if reading.len() < MOST_CONNECTIONS => match accepted {
                    Ok((stream, _)) => reading.push(tokio::time::timeout(HEAD_LIMIT, Visit::read(stream))),
                    Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
                },
                Some(read) = reading.next() => match read {
                    Ok(Some(visit)) if visit.get("state") == Some(state) => return visit,
                    Ok(Some(visit)) => visit.write("400 Bad Request", "Pillion did not begin this login.").await,
                    _ => {}
                },
            }
        }
    }
}

impl Visit {
    async fn read(mut stream: TcpStream) -> Option<Self> {
        let mut lines = BufReader::new((&mut stream).take(HEAD_BYTES)).lines();
        let first = lines.next_line().await.ok()??;
        while !lines.next_line().await.ok()??.is_empty() {}
        let query = first.split(' ').nth(1)?.strip_prefix("/callback?").unwrap_or_default();
        Some(Self { stream, query: url::form_urlencoded::parse(query.as_bytes()).into_owned().collect() })
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.query.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    pub async fn answer(self, is_done: bool) {
        match is_done {
            true => self.write("200 OK", "You are logged in. You can close this page.").await,
            false => self.write("400 Bad Request", "The login failed. Pillion shows the reason.").await,
        }
    }

    async fn write(mut self, status: &str, text: &str) {
        let head = "Content-Type: text/plain; charset=utf-8\r\nCache-Control: no-store\r\nConnection: close";
        let page = format!("HTTP/1.1 {status}\r\n{head}\r\nContent-Length: {}\r\n\r\n{text}", text.len());
        let _ = self.stream.write_all(page.as_bytes()).await;
    }
}
