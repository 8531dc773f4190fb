//! Salt's TCP transport: a stream of msgpack maps, each with a `head` and a `body`.

use std::io;

use saltern_formats::msgpack;
use saltern_value::{Value, dict};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::{MAX_VALUES, oversized};
use crate::crypto::nonce;
use crate::error::Result;

pub(crate) struct Socket {
    stream: TcpStream,
    unread: Vec<u8>,
    /// The bytes that a message may have.
    most: usize,
}

pub(super) fn frame(body: &Value) -> Result<Vec<u8>> {
    let frame = dict! { "head" => dict! { "mid" => nonce() }, "body" => body };
    Ok(msgpack::encode(&frame.into())?)
}

impl Socket {
    pub(super) fn new(stream: TcpStream, most: usize) -> Self {
        Self {
            stream,
            unread: Vec::new(),
            most,
        }
    }

    pub(super) async fn send(&mut self, frame: &[u8]) -> Result<()> {
        Ok(self.stream.write_all(frame).await?)
    }

    pub(super) async fn readable(&mut self) -> Result<()> {
        if self.unread.is_empty() {
            self.stream.peek(&mut [0]).await?;
        }
        Ok(())
    }

    /// The next body. Nothing vouches for its head, so that is not what ties it to a request.
    pub(super) async fn receive(&mut self, heard: impl Fn()) -> Result<Value> {
        loop {
            let allowed = &self.unread[..self.unread.len().min(self.most)];
            if let Some((frame, length)) = msgpack::decode_prefix_within(allowed, MAX_VALUES)? {
                // A new buffer, so that one large message does not leave its room behind.
                self.unread = self.unread.split_off(length);
                return Ok(frame.get("body").unwrap_or_default());
            }
            if self.unread.len() >= self.most {
                return Err(oversized(self.most));
            }
            self.unread.reserve(4096);
            if self.stream.read_buf(&mut self.unread).await? == 0 {
                return Err(io::Error::from(io::ErrorKind::UnexpectedEof).into());
            }
            heard();
        }
    }
}
