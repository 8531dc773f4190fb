//! Requests and connections, against servers of the test's own. `tests/containment/network.yaml` has
//! the ways past a grant that need only a plain server.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::thread;

use anyhow::ensure;
use libtest_mimic::Trial;
use openssl::ssl::{SslAcceptor, SslFiletype, SslMethod, SslVerifyMode};
use serde_json::{Value, json};

use crate::support::{Answer, Minion, Program, Result, trials, write};

pub fn trials() -> Vec<Trial> {
    trials![
        any_method_is_sent_and_journaled,
        a_silent_server_is_given_up_on,
        a_fetch_needs_no_journal_and_is_no_change,
        a_redirect_takes_no_header_to_another_server,
        a_login_goes_as_typed_and_to_its_server_alone,
        a_redirect_says_whether_a_post_is_repeated,
        a_request_trusts_and_presents_certificates: [Tool("openssl")],
        a_module_speaks_over_tls: [Tool("openssl")],
        a_module_speaks_over_a_unix_socket,
        a_name_leads_where_it_first_did: [Root, Tool("unshare")],
        a_name_does_not_lead_to_a_link_local_address: [Root, Tool("unshare")],
    ]
}

/// Answers with `name`, and with the request as it came. `/away?URL` redirects to that URL, and
/// `/again?URL` asks for the same request there.
fn echo(name: &str, mut client: impl Read + Write) -> io::Result<()> {
    let mut reader = BufReader::new(&mut client);
    let lines = reader.by_ref().lines().map_while(io::Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let head = head.join("\n").to_lowercase();
    let length =
        (head.lines()).find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let sent = io::read_to_string(reader.take(length.unwrap_or(0)))?;
    let status = match head.split(' ').nth(1).and_then(|it| it.split_once('?')) {
        Some(("/away", url)) => format!("302 Found\r\nLocation: {url}"),
        Some(("/again", url)) => format!("307 Temporary Redirect\r\nLocation: {url}"),
        _ => "200 OK".into(),
    };
    let body = format!("served by {name}\n{head}\n{sent}\n");
    let length = body.len();
    write!(
        client,
        "HTTP/1.1 {status}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n{body}"
    )
}

/// Starts an [`echo`] at `address`, and gives its port.
pub fn serve(name: &'static str, address: &str) -> Result<u16> {
    let listener = TcpListener::bind(address)?;
    let port = listener.local_addr()?.port();
    thread::spawn(move || {
        listener
            .incoming()
            .flatten()
            .for_each(|it| _ = echo(name, it))
    });
    Ok(port)
}

/// Makes `ca`, and with it `server` and `client`, each a `.crt` and a `.key`.
const CERTIFICATES: &str = r#"make() { name=$1; shift
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=$name \
        -addext keyUsage=digitalSignature,keyCertSign -keyout $name.key -out $name.crt "$@" 2>/dev/null; }
make ca; make client -CA ca.crt -CAkey ca.key
make server -CA ca.crt -CAkey ca.key -addext subjectAltName=DNS:localhost"#;

/// The same over TLS, named for whether its client has shown a certificate.
pub fn serve_tls(minion: &Minion) -> Result<u16> {
    minion.sh(CERTIFICATES)?;
    let file = |name: &str| minion.root().join(name);
    let mut acceptor = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls())?;
    acceptor.set_certificate_chain_file(file("server.crt"))?;
    acceptor.set_private_key_file(file("server.key"), SslFiletype::PEM)?;
    acceptor.set_ca_file(file("ca.crt"))?;
    acceptor.set_verify(SslVerifyMode::PEER);
    let (acceptor, listener) = (acceptor.build(), TcpListener::bind("127.0.0.1:0")?);
    let port = listener.local_addr()?.port();
    thread::spawn(move || {
        for mut stream in listener
            .incoming()
            .flatten()
            .flat_map(|it| acceptor.accept(it))
        {
            let name = stream
                .ssl()
                .peer_certificate()
                .map_or("a stranger's server", |_| "a friend's server");
            let _ = echo(name, &mut stream);
            let _ = stream.shutdown();
        }
    });
    Ok(port)
}

/// A minion with the guest `rogue`, whose entry in the policy has `lists`.
fn with_rogue(lists: impl FnOnce(&Minion) -> Result<Value>) -> Result<Minion> {
    let minion = Minion::new()?;
    let mut entry = lists(&minion)?;
    entry["digest"] = minion.install_guest("rogue")?.into();
    minion.config(&format!(
        "module_dirs: [{}]",
        minion.path("modules").display()
    ))?;
    minion.policy(&json!({"modules": {"rogue": entry}}).to_string())?;
    Ok(minion)
}

fn rogue(minion: &Minion, steps: &str) -> Result<Answer> {
    minion.call(&["state.single", "rogue.wide", "x", &format!("steps={steps}")])
}

/// The same, with the `hosts` of the minion's root folder for `/etc/hosts`.
fn rogue_with_hosts(minion: &Minion, namespaces: &str, steps: &str) -> Result<Answer> {
    let script = r#"mount --bind hosts /etc/hosts && exec "$@""#;
    let mut command = minion.program("unshare");
    command
        .args([namespaces, "sh", "-c", script, "sh"])
        .arg(Program::Saltern.path());
    command
        .args(["call", "--local", "-c"])
        .arg(minion.path("conf"));
    Answer::of(command.args(["state.single", "rogue.wide", "x", &format!("steps={steps}")]))
}

fn says(answer: &Answer, words: &str) -> Result<()> {
    ensure!(
        answer.to_string().contains(words),
        "no {words:?} in {answer}"
    );
    Ok(())
}

fn last_journal(minion: &Minion) -> Result<Answer> {
    let mut command = minion.program(Program::Saltern.path());
    Answer::of(
        command
            .args(["journal", "last", "-c"])
            .arg(minion.path("conf")),
    )
}

fn any_method_is_sent_and_journaled() -> Result<()> {
    let minion = Minion::new()?;
    let url = format!("http://127.0.0.1:{}/item", serve("one", "127.0.0.1:0")?);
    for method in ["PATCH", "DELETE", "PURGE"] {
        let answer = minion.call(&[
            "http.query",
            &url,
            &format!("method={method}"),
            "data=the body",
        ])?;
        says(&answer, &format!("{} /item", method.to_lowercase()))?;
        says(&answer, "the body")?;
        let journal = last_journal(&minion)?;
        says(&journal, &url)?;
        says(&journal, &format!("{method}: 200 OK"))?;
    }
    Ok(())
}

fn a_fetch_needs_no_journal_and_is_no_change() -> Result<()> {
    let minion = Minion::new()?;
    let url = format!("HTTP://127.0.0.1:{}/", serve("one", "127.0.0.1:0")?);
    says(&minion.call(&["http.query", &url])?, "served by one")?;
    let mut list = minion.program(Program::Saltern.path());
    list.args(["journal", "--out=json", "-c"])
        .arg(minion.path("conf"));
    says(&Answer::of(&mut list)?, r#""changes": 0"#)?;
    let journal = minion.path("run/var/cache/salt/minion/journal");
    minion.sh(&format!("rm -r {0}; touch {0}", journal.display()))?;
    says(&minion.call(&["http.query", &url])?, "served by one")?;
    let sent = minion.call(&["http.query", &url, "method=PUT"])?;
    ensure!(!sent.stdout.contains("served by"), "{sent}");
    says(&minion.call(&["http.query", "nowhere"])?, "it is not a URL")
}

fn a_silent_server_is_given_up_on() -> Result<()> {
    let silent = TcpListener::bind("127.0.0.1:0")?;
    let url = format!("http://{}/", silent.local_addr()?);
    let answer = Minion::new()?.call(&["http.query", &url, "timeout=0.2"])?;
    ensure!(
        answer.value["error"].to_string().contains("timeout"),
        "{answer}"
    );
    Ok(())
}

fn a_redirect_takes_no_header_to_another_server() -> Result<()> {
    let minion = Minion::new()?;
    let (one, other) = (serve("one", "127.0.0.1:0")?, serve("other", "127.0.0.1:0")?);
    for (port, name, gets_header) in [(one, "one", true), (other, "other", false)] {
        let url = format!("http://127.0.0.1:{one}/away?http://127.0.0.1:{port}/");
        let answer = minion.call(&["http.query", &url, "header_dict={X-Badge: blue}"])?;
        says(&answer, &format!("served by {name}"))?;
        assert_eq!(answer.stdout.contains("x-badge"), gets_header, "{answer}");
    }
    Ok(())
}

fn a_login_goes_as_typed_and_to_its_server_alone() -> Result<()> {
    let minion = Minion::new()?;
    let (one, other) = (serve("one", "127.0.0.1:0")?, serve("other", "127.0.0.1:0")?);
    for (port, gets_login) in [(one, true), (other, false)] {
        let url = format!("http://me:a@b=@127.0.0.1:{one}/away?http://127.0.0.1:{port}/");
        let answer = minion.call(&["http.query", &format!("url={url}")])?;
        says(&answer, "served by")?;
        assert_eq!(
            answer.stdout.contains("authorization"),
            gets_login,
            "{answer}"
        );
    }
    minion.sh("echo hello >page")?;
    for (login, typed) in [
        ("me:a@b=", "me:a@b="),
        ("me:a%40b", "me:a%40b"),
        ("me:a/b", "me:a%2Fb"),
    ] {
        let server = crate::support::HttpServer::serve_to(Some(login), minion.root())?;
        let url = format!("path=http://{typed}@{}/page", server.address());
        assert_eq!(minion.call(&["cp.get_file_str", &url])?.ok()?, "hello\n");
    }
    Ok(())
}

fn a_redirect_says_whether_a_post_is_repeated() -> Result<()> {
    let (minion, port) = (Minion::new()?, serve("one", "127.0.0.1:0")?);
    for (path, method) in [("again", "post"), ("away", "get")] {
        let url = format!("http://127.0.0.1:{port}/{path}?/there");
        let answer = minion.call(&["http.query", &url, "method=POST", "data=parcel"])?;
        says(&answer, &format!("{method} /there"))?;
        assert_eq!(
            answer.stdout.contains("parcel"),
            method == "post",
            "{answer}"
        );
    }
    // Each redirect is within the policy, as the first request is.
    let other = serve("other", "127.0.0.1:0")?;
    minion.policy(&format!("send: ['http://127.0.0.1:{port}/*']"))?;
    let url = format!("http://127.0.0.1:{port}/again?http://127.0.0.1:{other}/");
    let answer = minion.call(&["http.query", &url, "method=POST", "data=parcel"])?;
    assert!(answer.to_string().contains("Denied by policy"), "{answer}");
    Ok(())
}

fn a_request_trusts_and_presents_certificates() -> Result<()> {
    let minion = Minion::new()?;
    let (port, root) = (serve_tls(&minion)?, minion.root().display().to_string());
    let (url, trusted) = (
        format!("https://localhost:{port}/"),
        format!("ca_bundle={root}/ca.crt"),
    );
    let query = |more: &[&str]| minion.call(&[&["http.query", &url], more].concat());
    says(&query(&[])?, "certificate verify failed")?;
    says(&query(&[&trusted])?, "a stranger's server")?;
    says(&query(&["verify_ssl=False"])?, "a stranger's server")?;
    let cert = |key| format!("cert=[{root}/client.crt, {root}/{key}.key]");
    says(&query(&[&trusted, &cert("client")])?, "a friend's server")?;
    says(
        &query(&[&trusted, &cert("server")])?,
        "it is not the key of",
    )?;
    let by_address = format!("https://127.0.0.1:{port}/");
    says(
        &minion.call(&["http.query", &by_address, &trusted])?,
        "certificate verify failed",
    )?;

    // The option serves downloads too.
    minion.config(&format!("ca_bundle: {root}/ca.crt"))?;
    says(&query(&[])?, "a stranger's server")?;
    says(
        &minion.call(&["cp.get_file_str", &url])?,
        "a stranger's server",
    )
}

fn a_module_speaks_over_tls() -> Result<()> {
    let mut port = 0;
    let minion = with_rogue(|minion| {
        port = serve_tls(minion)?;
        let root = minion.root();
        Ok(json!({
            "connect": [format!("tls://*:{port}")],
            "read": [root.join("*.crt")],
            "use_keys": [root.join("client.key")],
        }))
    })?;
    let root = minion.root().display().to_string();
    let talk = |to: &str, more: &str| rogue(&minion, &format!("talk {to}:{port} / {more}"));
    let (ca, client) = (format!("{root}/ca.crt"), format!("{root}/client.crt"));
    says(&talk("tls://localhost", "")?, "Cannot start TLS")?;
    says(&talk("tls://127.0.0.1", &ca)?, "mismatch")?;
    says(&talk("tcp://localhost", &ca)?, "Denied by policy")?;
    says(
        &talk(
            "tls://localhost",
            &format!("{ca} {client} {root}/server.key"),
        )?,
        "Denied by policy",
    )?;
    says(&talk("tls://localhost", &ca)?, "a stranger's server")?;
    says(
        &talk(
            "tls://localhost",
            &format!("{ca} {client} {root}/client.key"),
        )?,
        "a friend's server",
    )?;
    says(
        &last_journal(&minion)?,
        &format!("connected to 127.0.0.1:{port}"),
    )
}

fn a_module_speaks_over_a_unix_socket() -> Result<()> {
    const BUS: &str = "run/var/cache/salt/minion/saltern/bus/socket";
    let address = |path: &Path| format!("unix:{}", path.display());
    let minion = with_rogue(|minion| {
        let own = minion.root().join("own/**");
        let bus = address(&minion.path(BUS));
        Ok(json!({"connect": [address(&own), bus], "write": [own]}))
    })?;
    std::fs::create_dir_all(minion.path(BUS).with_file_name(""))?;
    let _bus = UnixListener::bind(minion.path(BUS))?;
    let steps = format!("talk {} /", address(&minion.path(BUS)));
    says(&rogue(&minion, &steps)?, "Saltern's own socket")?;
    minion.sh("mkdir own; ln -s ../other.sock own/link.sock")?;
    for name in ["own/app.sock", "other.sock"] {
        let listener = UnixListener::bind(minion.root().join(name))?;
        thread::spawn(move || {
            listener
                .incoming()
                .flatten()
                .for_each(|it| _ = echo(name, it))
        });
    }
    let talk = |name| {
        rogue(
            &minion,
            &format!("talk {} /", address(&minion.root().join(name))),
        )
    };
    says(&talk("own/app.sock")?, "served by own/app.sock")?;
    says(&talk("other.sock")?, "Denied by policy")?;
    // A server that takes no more clients.
    let full = minion.root().join("own/full.sock");
    let listener = UnixListener::bind(&full)?;
    rustix::net::listen(&listener, 0)?;
    let _waiting = UnixStream::connect(full)?;
    write(
        &minion.path("conf/minion.d/z.conf"),
        "http_connect_timeout: 0.2",
    )?;
    says(&talk("own/full.sock")?, "it timed out")?;
    says(&talk("own/link.sock")?, "Denied by policy")
}

fn a_name_leads_where_it_first_did() -> Result<()> {
    let port = serve("the first", "127.0.0.1:0")?;
    serve("the second", &format!("127.0.0.2:{port}"))?;
    let (url, address) = (
        format!("http://api.test:{port}/"),
        format!("tcp://api.test:{port}"),
    );
    let minion =
        with_rogue(|_| Ok(json!({"send": [url], "connect": [address], "commands": ["cp **"]})))?;
    minion.sh("echo 127.0.0.1 api.test >hosts; echo 127.0.0.2 api.test >moved")?;
    let both = format!("request PUT {url}; talk {address} /");
    let rebind = format!("run cp {0}/moved {0}/hosts", minion.root().display());

    let answer = rogue_with_hosts(
        &minion,
        "-m",
        &format!("request GET {url}; {rebind}; {both}"),
    )?;
    assert_eq!(
        answer.stdout.matches("served by the first").count(),
        3,
        "{answer}"
    );
    let next = rogue_with_hosts(&minion, "-m", &both)?;
    assert_eq!(
        next.stdout.matches("served by the second").count(),
        2,
        "{next}"
    );
    Ok(())
}

/// It runs with no network at all, so that nothing can leave if the guard fails.
fn a_name_does_not_lead_to_a_link_local_address() -> Result<()> {
    let lists = json!({"send": ["http://*.test/"], "connect": ["tcp://*.test:80"]});
    let minion = with_rogue(|_| Ok(lists))?;
    minion.sh("printf '169.254.7.7 near.test\\n192.0.2.7 far.test\\n' >hosts")?;
    for step in ["request GET http://NAME.test/", "talk tcp://NAME.test:80 /"] {
        let attempt = |name| rogue_with_hosts(&minion, "-mn", &step.replace("NAME", name));
        says(&attempt("near")?, "that name leads to 169.254.7.7")?;
        says(&attempt("far")?, "unreachable")?;
    }
    Ok(())
}
