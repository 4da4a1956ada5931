//! Just enough HTTP/1.1: requests with a length, chunked answers, and keep-alive.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use serde_json::{Value, json};

use crate::reply::Piece;
use crate::{Reply, Request};

pub(crate) fn serve(mut stream: TcpStream, answer: impl Fn(Request) -> Reply) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut input = BufReader::new(stream.try_clone()?);
    while let Some(request) = read(&mut input)? {
        write(&mut stream, answer(request))?;
    }
    Ok(())
}

fn read(input: &mut BufReader<TcpStream>) -> io::Result<Option<Request>> {
    let head: Vec<String> = input.lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let Some(path) = head.first().and_then(|line| line.split(' ').nth(1)) else { return Ok(None) };
    let header = |wanted: &str| {
        let mut headers = head.iter().filter_map(|line| line.split_once(": "));
        headers.find(|(name, _)| name.eq_ignore_ascii_case(wanted)).map(|(_, value)| value.to_owned())
    };
    let mut body = vec![0; header("content-length").and_then(|length| length.parse().ok()).unwrap_or(0)];
    input.read_exact(&mut body)?;
    Ok(Some(Request {
        path: path.to_owned(),
        authorization: header("authorization"),
        body: serde_json::from_slice(&body)?,
    }))
}

fn write(stream: &mut TcpStream, reply: Reply) -> io::Result<()> {
    if let Some((status, body)) = reply.error {
        let head =
            format!("HTTP/1.1 {status} Scripted\r\nretry-after: 0\r\ncontent-length: {}\r\n\r\n", body.len());
        return stream.write_all((head + &body).as_bytes());
    }
    stream.write_all(
        b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n",
    )?;
    let chunk = |text: String| format!("{:x}\r\n{text}\r\n", text.len());
    let event = |delta: Value, reason: Option<&str>| {
        format!(
            "data: {}\n\n",
            json!({ "choices": [{ "index": 0, "delta": delta, "finish_reason": reason }] })
        )
    };
    for piece in reply.pieces {
        match piece {
            Piece::Delta(delta) => stream.write_all(chunk(event(delta, None)).as_bytes())?,
            Piece::Hold(gate) => gate.wait(),
            Piece::Pause(pause) => std::thread::sleep(pause),
            Piece::Cut => return Err(io::ErrorKind::ConnectionAborted.into()),
        }
    }
    let usage = json!({ "choices": [], "usage": { "prompt_tokens": 100, "completion_tokens": 10 } });
    let end = format!(
        "{}data: {usage}\n\ndata: [DONE]\n\n",
        event(json!({}), reply.finish_reason.or(Some("stop")))
    );
    stream.write_all((chunk(end) + "0\r\n\r\n").as_bytes())
}
