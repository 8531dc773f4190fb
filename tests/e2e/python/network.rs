//! What Python's sockets are granted. `tests/parity/python-sockets` compares how they behave with
//! CPython's, and has the servers that are used here.

use std::fs;

use libtest_mimic::Trial;
use serde_json::{Value, json};

use super::scene::{assert_fails, call, grant, saltern};
use crate::support::{Minion, Program, Result, checkout, run, trials, write};

pub fn trials() -> Vec<Trial> {
    trials![
        a_socket_reaches_only_what_is_granted: [Python, Tool("openssl")],
        requests_needs_only_the_port_and_the_files_it_is_given: [Python, Salt, Tool("openssl")],
    ]
}

const FILE: &str = "_modules/client.py";

const CLIENT: &str = r#"
import socket, ssl

def say(port, host="localhost"):
    with socket.create_connection((host, port)) as connection:
        connection.sendall(b"ping")
        return connection.recv(9).decode()

def is_up(port):
    try:
        return bool(say(port))
    except OSError:
        return False

def whisper(port, name="localhost"):
    context = ssl._create_unverified_context()
    with context.wrap_socket(socket.create_connection(("localhost", port)), server_hostname=name) as it:
        it.sendall(b"ping")
        return it.recv(9).decode()

def despite_failure(port):
    plain = socket.create_connection(("localhost", port), 0.1)
    spare = plain.dup()
    try:
        ssl._create_unverified_context().wrap_socket(plain)
    except TimeoutError:
        spare.sendall(b"ping")

def look_up(name): return socket.gethostbyname(name)
def listen(): socket.create_server(("127.0.0.1", 0))
"#;

/// A minion that has the module `client`, beside the servers, and their ports.
fn with_servers(client: &str) -> Result<(Minion, Value)> {
    let minion = Minion::new()?.with_python()?;
    minion.load(&checkout("tests/parity/python-sockets"), "")?;
    minion.file(FILE, client)?;
    let ports = fs::read(minion.path("served/ports.json"))?;
    Ok((minion, serde_json::from_slice(&ports)?))
}

fn a_socket_reaches_only_what_is_granted() -> Result<()> {
    let (minion, ports) = with_servers(CLIENT)?;
    let [echo, secure, wiretap, other] =
        ["echo", "secure-echo", "wiretap", "web"].map(|name| &ports[name]);
    let granted = format!(
        "connect: ['tcp://localhost:{echo}', 'tls://localhost:{secure}', 'tls://localhost:{wiretap}']"
    );
    grant(&minion, FILE, CLIENT, &granted)?;
    let ask = |line: String| call(&minion, &format!("client.{line}"));

    assert_eq!(ask(format!("say {echo}"))?.ok()?, "ping");
    let denied = format!("tcp://localhost:{other}");
    assert_fails(
        &ask(format!("say {other}"))?,
        &["Denied by policy", &denied],
    );
    assert_fails(
        &ask(format!("say {echo} 127.0.0.1"))?,
        &["Denied by policy"],
    );
    let swallowed = ask(format!("is_up {other}"))?;
    assert_eq!(swallowed.value, false);
    assert!(swallowed.stderr.contains(&denied), "{swallowed}");

    assert_eq!(ask(format!("whisper {secure}"))?.ok()?, "ping");
    let journal = saltern(&minion, &["journal", "last"])?;
    assert!(journal.stdout.contains("tls://localhost"), "{journal}");
    assert_fails(
        &ask(format!("whisper {secure} shop.test"))?,
        &["Denied by policy", "tls://shop.test"],
    );
    assert_fails(
        &ask(format!("say {wiretap}"))?,
        &["Denied by policy", "tcp://localhost"],
    );
    assert!(!minion.path("served/heard").exists());
    assert_fails(
        &ask(format!("despite_failure {wiretap}"))?,
        &["not connected"],
    );
    assert!(!fs::read(minion.path("served/heard"))?.ends_with(b"ping"));

    assert_fails(
        &ask("look_up shop.test".into())?,
        &["Denied by policy", "dnsutil.A"],
    );
    assert_fails(&ask("listen".into())?, &["does not support listening"]);
    Ok(())
}

const FETCHER: &str = r#"
import requests

def get(url, verify=True, cert=(), timeout=None):
    options = {"verify": verify, "cert": tuple(cert), "timeout": timeout}
    with requests.Session() as session:
        return [session.get(url, **options).json() for _ in range(2)][-1]
"#;

fn requests_needs_only_the_port_and_the_files_it_is_given() -> Result<()> {
    let (minion, ports) = with_servers(FETCHER)?;
    let copy = r#"mkdir site; cp -r "$0"/lib/*/site-packages/{requests,urllib3,idna,certifi} site"#;
    run((minion.program("bash").args(["-ec", copy])).args(Program::Salt.venv()))?;
    let install = [
        "library",
        "install",
        "--yes",
        "--allow-unsigned",
        "web",
        "site",
    ];
    saltern(&minion, &install)?.ok()?;
    let served = minion.path("served").display().to_string();
    let [secure, silent] = ["secure-web", "silent"].map(|name| &ports[name]);
    let granted = format!(
        "connect: ['tls://localhost:{secure}', 'tcp://localhost:{silent}'],
         read: ['{served}/*.crt'], use_keys: ['{served}/client.key']"
    );
    grant(&minion, FILE, FETCHER, &granted)?;
    let get = |options: &str| {
        call(
            &minion,
            &format!("client.get https://localhost:{secure}/ {options}"),
        )
    };
    let answer = |friend: bool| json!({"path": "/", "nth": 2, "friend": friend, "sent": ""});

    assert_fails(&get("")?, &["SSLError", "CERTIFICATE_VERIFY_FAILED"]);
    assert_eq!(*get("verify=False")?.ok()?, answer(false));
    let shown = format!("verify={served}/ca.crt cert=[{served}/client.crt,{served}/client.key]");
    assert_eq!(*get(&shown)?.ok()?, answer(true));
    write(
        &minion.path("conf/minion.d/ca.conf"),
        format!("ca_bundle: {served}/ca.crt"),
    )?;
    let plain = get("")?;
    assert_eq!(*plain.ok()?, answer(false));
    assert!(!plain.stderr.contains("went on after"), "{plain}");
    assert_fails(
        &get(&format!("verify={served}/other.crt"))?,
        &["CERTIFICATE_VERIFY_FAILED"],
    );

    let slow = format!("client.get http://localhost:{silent}/ timeout=0.1");
    assert_fails(&call(&minion, &slow)?, &["ReadTimeout"]);
    let clear = format!("client.get http://localhost:{secure}/");
    assert_fails(&call(&minion, &clear)?, &["Denied by policy"]);
    Ok(())
}
