//! Reaching a name that has several addresses.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use tokio::net::TcpStream;
use tokio::task::JoinSet;
use tokio::time::sleep;

/// How long an address is tried alone, before the next one is tried beside it.
const HEAD_START: Duration = Duration::from_millis(500);

/// Connects to the first of `addresses` that answers. One that drops packets holds up no other.
pub(super) async fn first_to_answer(
    mut addresses: impl Iterator<Item = SocketAddr>,
) -> io::Result<TcpStream> {
    let mut attempts = JoinSet::new();
    let mut failure = io::Error::other("the name has no address");
    loop {
        let started = (addresses.next()).map(|next| attempts.spawn(TcpStream::connect(next)));
        tokio::select! {
            ended = attempts.join_next() => match ended.transpose()? {
                Some(Ok(stream)) => return Ok(stream),
                Some(Err(error)) => failure = error,
                None => return Err(failure),
            },
            () = sleep(HEAD_START), if started.is_some() => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use tokio::net::{TcpListener, TcpSocket};

    use super::*;

    #[tokio::test]
    async fn addresses_that_drop_or_refuse_are_passed_over() {
        let bound = || {
            let socket = TcpSocket::new_v4().unwrap();
            socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
            (socket.local_addr().unwrap(), socket)
        };
        let ((drops, full), (refuses, _unheard)) = (bound(), bound());
        // A listener whose queue is full drops each SYN.
        let _full = (full.listen(0), TcpStream::connect(drops).await.unwrap());
        let server = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let answers = server.local_addr().unwrap();

        let stream = first_to_answer([drops, refuses, answers].into_iter()).await;
        assert_eq!(stream.unwrap().peer_addr().unwrap(), answers);
        let refused = first_to_answer([refuses].into_iter()).await.unwrap_err();
        assert_eq!(refused.kind(), io::ErrorKind::ConnectionRefused);
    }
}
