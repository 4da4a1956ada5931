//! Just enough HTTP: one request a connection, and a browser that only follows redirects.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use serde_json::Value;
use url::{Position, Url, form_urlencoded};

pub struct Request {
    pub verb: String,
    pub path: String,
    pub query: HashMap<String, String>,
    pub headers: HashMap<String, String>,
    pub body: Vec<u8>,
}

impl Request {
    pub fn read(stream: &TcpStream) -> io::Result<Self> {
        let mut reader = BufReader::new(stream);
        let ([verb, target], headers) = read_head(&mut reader)?;
        let mut body = vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
        reader.read_exact(&mut body)?;
        let (path, query) = target.split_once('?').unwrap_or((&target, ""));
        Ok(Self { verb, path: path.into(), query: form(query.as_bytes()), headers, body })
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(&name.to_lowercase()).map_or("", String::as_str)
    }
}

/// The first two words, and the headers.
fn read_head(reader: &mut impl BufRead) -> io::Result<([String; 2], HashMap<String, String>)> {
    let mut lines = reader.lines();
    let first = lines.next().ok_or(io::ErrorKind::UnexpectedEof)??;
    let mut words = first.split(' ');
    let header =
        |line: String| line.split_once(':').map(|(name, value)| (name.to_lowercase(), value.trim().into()));
    let headers = lines.map_while(|line| header(line.ok()?)).collect();
    Ok(([(); 2].map(|()| words.next().unwrap_or_default().to_owned()), headers))
}

pub fn form(encoded: &[u8]) -> HashMap<String, String> {
    form_urlencoded::parse(encoded).into_owned().collect()
}

/// The body ends when the connection does.
pub fn head(mut stream: &TcpStream, status: u16, headers: &[(&str, &str)]) -> io::Result<()> {
    let headers: String = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    stream.write_all(format!("HTTP/1.1 {status} -\r\nConnection: close\r\n{headers}\r\n").as_bytes())
}

pub fn json(mut stream: &TcpStream, status: u16, headers: &[(&str, &str)], body: &Value) -> io::Result<()> {
    head(stream, status, &[headers, &[("Content-Type", "application/json")]].concat())?;
    stream.write_all(body.to_string().as_bytes())
}

pub(crate) fn begin_events(stream: &TcpStream) -> io::Result<()> {
    head(stream, 200, &[("Content-Type", "text/event-stream")])
}

pub(crate) fn event(mut stream: &TcpStream, message: &Value) -> io::Result<()> {
    stream.write_all(format!("event: message\ndata: {message}\n\n").as_bytes())
}

pub(crate) fn until_closed(mut stream: &TcpStream) -> io::Result<()> {
    stream.read(&mut [0]).map(drop)
}

/// Opens a login's page as the user's browser would, and gives the last status. It blocks until the
/// client has answered the redirect.
pub fn browse(url: &str) -> u16 {
    let (status, location) = visit(url);
    location.map_or(status, |next| browse(&next))
}

/// Where a page redirects to. It is what a browser on another machine, which cannot follow, ends on.
pub fn redirect_of(url: &str) -> String {
    visit(url).1.expect("the page redirects")
}

/// The status, and the address that it redirects to.
fn visit(url: &str) -> (u16, Option<String>) {
    let url = Url::parse(url).unwrap();
    assert_eq!(url.host_str(), Some("127.0.0.1"));
    let (host, target) = (&url[Position::BeforeHost..Position::AfterPort], &url[Position::BeforePath..]);
    let mut stream = TcpStream::connect(host).unwrap();
    stream.write_all(format!("GET {target} HTTP/1.1\r\nHost: {host}\r\n\r\n").as_bytes()).unwrap();
    let ([_, status], mut headers) = read_head(&mut BufReader::new(&stream)).unwrap();
    (status.parse().unwrap(), headers.remove("location"))
}
