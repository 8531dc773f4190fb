//! A web server on loopback, for `http://` sources and package repositories.

use std::fs;
use std::io::{self, BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use super::Result;

/// Serves the files of a folder until it is dropped.
pub struct HttpServer {
    address: SocketAddr,
    stopped: Arc<AtomicBool>,
}

impl HttpServer {
    /// Listens on a free port.
    pub fn serve(folder: PathBuf) -> Result<Self> {
        Self::serve_to(None, folder)
    }

    /// The same, for clients that give `login`, which is `USER:PASSWORD`.
    pub fn serve_to(login: Option<&'static str>, folder: PathBuf) -> Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let server = Self {
            address: listener.local_addr()?,
            stopped: Arc::default(),
        };
        let stopped = Arc::clone(&server.stopped);
        thread::spawn(move || {
            let clients = listener.incoming().flatten();
            for client in clients.take_while(|_| !stopped.load(Ordering::SeqCst)) {
                let folder = folder.clone();
                thread::spawn(move || respond(&client, &folder, login));
            }
        });
        Ok(server)
    }

    /// `127.0.0.1:PORT`.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// `http://127.0.0.1:PORT`.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }
}

impl Drop for HttpServer {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::SeqCst);
        // Wakes the listener, so that it sees the flag.
        let _ = TcpStream::connect(self.address);
    }
}

/// A path that ends in `/redirect-to/PATH` leads to `/PATH`.
fn respond(mut client: &TcpStream, folder: &Path, login: Option<&str>) -> io::Result<()> {
    let lines = BufReader::new(client).lines().map_while(io::Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let mut words = head.iter().flat_map(|line| line.split([' ', '?']));
    let (Some(method), Some(path)) = (words.next(), words.next()) else {
        return Ok(());
    };
    let proof = login.map(|login| openssl::base64::encode_block(login.as_bytes()));
    let shown = (head.iter().filter_map(|line| line.split_once(": Basic ")))
        .find_map(|(name, shown)| name.eq_ignore_ascii_case("authorization").then_some(shown));
    if proof.is_some_and(|proof| shown != Some(&proof)) {
        let head = "WWW-Authenticate: Basic realm=test\r\nContent-Length: 0\r\nConnection: close";
        return write!(client, "HTTP/1.1 401 Unauthorized\r\n{head}\r\n\r\n");
    }
    if let Some((_, target)) = path.split_once("/redirect-to") {
        let head = format!("Location: {target}\r\nContent-Length: 0\r\nConnection: close");
        return write!(client, "HTTP/1.1 302 Found\r\n{head}\r\n\r\n");
    }
    let (status, body) = match fs::read(folder.join(path.trim_start_matches('/'))) {
        Ok(body) if !path.contains("..") => ("200 OK", body),
        _ => ("404 Not Found", Vec::new()),
    };
    let length = body.len();
    let head =
        format!("HTTP/1.1 {status}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n");
    client.write_all(head.as_bytes())?;
    if method != "HEAD" {
        client.write_all(&body)?;
    }
    Ok(())
}
