//! Pillion's ends of a command's pipes. Such a pipe can only block, so each has a thread.

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::pin::Pin;
use std::sync::mpsc as blocking;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tokio::io::{AsyncRead, ReadBuf};
use tokio::sync::mpsc;

use crate::spawner::{InputStream, OutputStream};

const INPUT_CHUNK_BYTES: usize = 4 << 10;
const OUTPUT_CHUNK_BYTES: usize = 64 << 10;
/// A command that writes faster than Pillion reads waits once this many chunks do.
const MOST_WAITING_CHUNKS: usize = 16;

pub(super) struct Output {
    chunks: Mutex<mpsc::Receiver<Vec<u8>>>,
    /// What is left of a chunk that did not fit the reader's buffer.
    rest: Mutex<Vec<u8>>,
}

/// Tells when all of a stream has been passed to its `Output`.
pub(super) struct OutputEnd(blocking::Receiver<()>);

impl OutputEnd {
    pub fn wait(&self, limit: Duration) {
        let _ = self.0.recv_timeout(limit);
    }
}

impl Output {
    pub fn start(mut pipe: PipeReader) -> io::Result<(Self, OutputEnd)> {
        let (sender, chunks) = mpsc::channel(MOST_WAITING_CHUNKS);
        let (ending, end) = blocking::channel();
        std::thread::Builder::new().spawn(move || {
            let _ending = ending;
            let mut bytes = vec![0; OUTPUT_CHUNK_BYTES];
            while let Ok(count @ 1..) = pipe.read(&mut bytes) {
                // With nobody to take it, the output is still read, since a console cannot close while any is left.
                let _ = sender.blocking_send(bytes[..count].to_vec());
            }
        })?;
        Ok((Self { chunks: Mutex::new(chunks), rest: Mutex::default() }, OutputEnd(end)))
    }
}

impl AsyncRead for Output {
    fn poll_read(self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        let mut rest = self.rest.lock();
        if rest.is_empty() {
            *rest = ready!(self.chunks.lock().poll_recv(context)).unwrap_or_default();
        }
        let count = rest.len().min(buffer.remaining());
        buffer.put_slice(rest.drain(..count).as_slice());
        Poll::Ready(Ok(()))
    }
}

impl OutputStream for Output {
    fn drain(&self, _buffer: &mut [u8], take: &mut dyn FnMut(&[u8])) {
        take(&std::mem::take(&mut *self.rest.lock()));
        let mut chunks = self.chunks.lock();
        std::iter::from_fn(|| chunks.try_recv().ok())
            .take(2 * MOST_WAITING_CHUNKS)
            .for_each(|chunk| take(&chunk));
    }
}

/// Dropping it closes the pipe, after all that was written.
pub(super) struct Input(mpsc::Sender<Vec<u8>>);

impl Input {
    pub fn start(mut pipe: PipeWriter) -> io::Result<Self> {
        let (sender, mut chunks) = mpsc::channel::<Vec<u8>>(1);
        std::thread::Builder::new().spawn(move || {
            while chunks.blocking_recv().is_some_and(|chunk| pipe.write_all(&chunk).is_ok()) {}
        })?;
        Ok(Self(sender))
    }

    /// Takes what it has sent off `bytes`, and sends it as `convert` makes it.
    pub async fn send(&self, bytes: &mut &[u8], convert: impl Fn(&[u8]) -> Vec<u8>) -> io::Result<()> {
        while !bytes.is_empty() {
            let (chunk, rest) = bytes.split_at(bytes.len().min(INPUT_CHUNK_BYTES));
            self.0.send(convert(chunk)).await.map_err(|_| io::ErrorKind::BrokenPipe)?;
            *bytes = rest;
        }
        Ok(())
    }
}

impl InputStream for Input {
    fn write<'a>(&'a self, bytes: &'a mut &[u8]) -> BoxFuture<'a, io::Result<()>> {
        Box::pin(self.send(bytes, <[u8]>::to_vec))
    }

    fn buffers_lines(&self) -> bool {
        false
    }

    fn resize(&self, _columns: u16, _rows: u16) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
