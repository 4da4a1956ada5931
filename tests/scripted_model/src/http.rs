//! Just enough HTTP/1.1: requests with a length, chunked answers, and keep-alive.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::time::Instant;

use serde_json::{Value, json};

use crate::reply::{Piece, Whole};
use crate::{Api, Reply, Request};

pub(crate) fn serve(mut stream: TcpStream, answer: impl Fn(&mut Request) -> Reply) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut input = BufReader::new(stream.try_clone()?);
    while let Some(mut request) = read(&mut input)? {
        let reply = answer(&mut request);
        write(&mut stream, &request, reply)?;
    }
    Ok(())
}

fn read(input: &mut BufReader<TcpStream>) -> io::Result<Option<Request>> {
    let head: Vec<String> = input.lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let Some(path) = head.first().and_then(|line| line.split(' ').nth(1)) else { return Ok(None) };
    let headers = head.iter().filter_map(|line| line.split_once(": "));
    let headers = headers.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
    let mut request = Request {
        path: path.to_owned(),
        api: Api::at(path),
        body: Value::Null,
        bytes: 0,
        arrived: Instant::now(),
        headers,
        messages: Vec::new(),
    };
    let mut body =
        vec![0; request.header("content-length").and_then(|length| length.parse().ok()).unwrap_or(0)];
    input.read_exact(&mut body)?;
    (request.bytes, request.arrived) = (body.len(), Instant::now());
    if !body.is_empty() {
        request.body = serde_json::from_slice(&body)?;
    }
    request.api.inspect(|api| record(*api, "request", &request.body));
    Ok(Some(request))
}

/// For `tests/sdk_types`, which judges both sides by the vendors' own types.
fn record(api: Api, side: &str, body: &Value) {
    if let Some(file) = std::env::var_os("PILLION_TRAFFIC") {
        let mut file = std::fs::File::options().create(true).append(true).open(file).unwrap();
        file.write_all(format!("{}\n", json!({ "api": api.name(), "side": side, "body": body })).as_bytes())
            .unwrap();
    }
}

fn write(stream: &mut TcpStream, request: &Request, reply: Reply) -> io::Result<()> {
    if let Some(Whole { status, body, is_message, retry_after }) = reply.whole {
        let body = request
            .api
            .filter(|_| is_message)
            .map_or(body.clone(), |api| api.error(status, &body).to_string());
        let wait = retry_after.map(|seconds| format!("retry-after: {seconds}\r\n")).unwrap_or_default();
        let head = format!("HTTP/1.1 {status} Scripted\r\n{wait}content-length: {}\r\n\r\n", body.len());
        return stream.write_all((head + &body).as_bytes());
    }
    if matches!(reply.pieces[..], [Piece::Cut]) {
        return Err(io::ErrorKind::ConnectionAborted.into());
    }
    stream.write_all(
        b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n",
    )?;
    let api = request.api.unwrap();
    let mut writer = api.writer(request, &reply);
    let chunk = |events: Vec<Value>, last: &str| {
        events.iter().for_each(|event| record(api, "event", event));
        let text = events.iter().map(|event| api.frame(event)).collect::<String>() + last;
        if text.is_empty() { text } else { format!("{:x}\r\n{text}\r\n", text.len()) }
    };
    let mut send = |text: String| {
        reply.clock.iter().for_each(|clock| _ = clock.send(Instant::now()));
        stream.write_all(text.as_bytes())
    };
    let mut unsent = String::new();
    for (at, piece) in reply.pieces.iter().enumerate() {
        match piece {
            Piece::Part(part) => {
                unsent += &chunk(writer.part(part), "");
                // A timed burst is encoded first, or the time would be this model's own.
                if reply.clock.is_none() || !matches!(reply.pieces.get(at + 1), Some(Piece::Part(_))) {
                    send(std::mem::take(&mut unsent))?;
                }
            }
            Piece::Hold(gate) => gate.wait(),
            Piece::Pause(pause) => std::thread::sleep(*pause),
            Piece::Cut => return Err(io::ErrorKind::ConnectionAborted.into()),
        }
    }
    let done = if api == Api::Chat { "data: [DONE]\n\n" } else { "" };
    send(chunk(writer.end(), done) + "0\r\n\r\n")
}
