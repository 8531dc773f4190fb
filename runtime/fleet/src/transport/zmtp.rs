//! The client's side of ZMTP 3.0, ZeroMQ's wire format, for a DEALER and a SUB socket.
//!
//! This is all that a minion needs of it. The Rust libraries either drop a master at its first
//! heartbeat, or bring a C++ parser to unauthenticated input.

use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

use super::{Role, oversized};
use crate::error::{Error, Result};

const MORE: u8 = 1;
const LONG: u8 = 2;
const COMMAND: u8 = 4;

pub(crate) struct Socket<S = TcpStream> {
    stream: BufReader<S>,
    /// The bytes that a frame may have.
    most: usize,
}

impl<S: AsyncRead + AsyncWrite + Unpin> Socket<S> {
    /// Shakes hands, with the NULL mechanism.
    pub(super) async fn greet(stream: S, role: Role, most: usize) -> Result<Self> {
        let stream = BufReader::new(stream);
        let mut socket = Self { stream, most };
        let mut greeting = [0; 64];
        greeting[0] = 0xff;
        greeting[9..16].copy_from_slice(b"\x7f\x03\x00NULL");
        socket.stream.write_all(&greeting).await?;

        let foreign =
            || Error::invalid("it does not speak ZeroMQ. Check `transport` and `master_port`");
        if socket.stream.read_u8().await? != 0xff {
            return Err(foreign());
        }
        socket.stream.read_exact(&mut greeting[1..]).await?;
        if greeting[10] < 3 || greeting[12..17] != *b"NULL\0" {
            return Err(foreign());
        }
        let ready: &[u8] = match role {
            Role::Requests => b"\x05READY\x0bSocket-Type\0\0\0\x06DEALER",
            Role::Publications => b"\x05READY\x0bSocket-Type\0\0\0\x03SUB",
        };
        socket.stream.write_all(&frame(COMMAND, ready)).await?;
        match socket.read_frame(|| {}).await? {
            (flags, body) if flags & COMMAND != 0 && body.starts_with(b"\x05READY") => Ok(socket),
            _ => Err(foreign()),
        }
    }

    pub(super) async fn subscribe(&mut self, topic: &str) -> Result<()> {
        self.send(&[&[b"\x01", topic.as_bytes()].concat()]).await
    }

    pub(super) async fn send(&mut self, parts: &[&[u8]]) -> Result<()> {
        let mut message = Vec::new();
        for (index, part) in parts.iter().enumerate() {
            message.extend(frame(if index + 1 < parts.len() { MORE } else { 0 }, part));
        }
        Ok(self.stream.write_all(&message).await?)
    }

    pub(super) async fn readable(&mut self) -> Result<()> {
        Ok(self.stream.fill_buf().await.map(drop)?)
    }

    /// The last part of the next message: those before it are a topic or a delimiter.
    /// Heartbeats are answered meanwhile, and are not `heard`: a master that is stuck sends them too.
    pub(super) async fn receive(&mut self, heard: impl Fn()) -> Result<Vec<u8>> {
        loop {
            let (flags, body) = self.read_frame(&heard).await?;
            if flags & (COMMAND | MORE) == 0 {
                return Ok(body);
            }
            if flags & COMMAND != 0
                && let Some([_, _, context @ ..]) = body.strip_prefix(b"\x04PING")
            {
                let pong = [b"\x04PONG", context].concat();
                self.stream.write_all(&frame(COMMAND, &pong)).await?;
            }
        }
    }

    /// Allocates for what arrives, not for the length that is claimed.
    async fn read_frame(&mut self, heard: impl Fn()) -> Result<(u8, Vec<u8>)> {
        let flags = self.stream.read_u8().await?;
        let length = match flags & LONG {
            0 => self.stream.read_u8().await?.into(),
            _ => self.stream.read_u64().await?,
        };
        if length > self.most as u64 {
            return Err(oversized(self.most));
        }
        let mut body = Vec::new();
        let mut rest = (&mut self.stream).take(length);
        while rest.limit() > 0 {
            if rest.read_buf(&mut body).await? == 0 {
                return Err(std::io::Error::from(std::io::ErrorKind::UnexpectedEof).into());
            }
            if flags & COMMAND == 0 {
                heard();
            }
        }
        Ok((flags, body))
    }
}

fn frame(flags: u8, body: &[u8]) -> Vec<u8> {
    match u8::try_from(body.len()) {
        Ok(length) => [&[flags, length], body].concat(),
        Err(_) => [
            &[flags | LONG],
            &(body.len() as u64).to_be_bytes()[..],
            body,
        ]
        .concat(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn heartbeats_are_answered_and_a_frame_over_the_limit_is_refused() {
        let (ours, mut theirs) = tokio::io::duplex(4096);
        let mut socket = Socket {
            stream: BufReader::new(ours),
            most: 300,
        };
        let stream = [
            frame(COMMAND, b"\x04PING\0\x64hi"),
            frame(MORE, b"topic"),
            frame(0, &[7; 300]),
            frame(0, &[7; 301]),
        ];
        theirs.write_all(&stream.concat()).await.unwrap();
        assert_eq!(socket.receive(|| {}).await.unwrap(), [7; 300]);
        let mut pong = [0; 9];
        theirs.read_exact(&mut pong).await.unwrap();
        assert_eq!(&pong, b"\x04\x07\x04PONGhi");
        assert!(matches!(
            socket.receive(|| {}).await,
            Err(Error::Invalid(_))
        ));
    }
}
