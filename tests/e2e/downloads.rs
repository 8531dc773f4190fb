//! Sources on a web server that redirects, fails, or lies behind a proxy.

use std::io::{self, BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc::{self, Receiver};
use std::thread;

use anyhow::ensure;
use libtest_mimic::Trial;

use crate::support::{Answer, Minion, Result, digest, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        a_redirect_is_followed,
        a_long_query_is_cached,
        a_copy_obeys_its_source_hash,
        the_cache_lists_its_copies,
        a_failed_download_changes_nothing,
        a_rendered_url_is_fetched_each_time,
        a_proxy_gets_plain_requests_and_tunnels_the_rest,
        no_proxy_passes_the_proxy_by,
    ]
}

const BODY: &str = "new\n";

/// A server that answers by the last part of the path. Gives its port, and each request's head.
fn serve() -> Result<(u16, Receiver<String>)> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let port = listener.local_addr()?.port();
    let (sender, heads) = mpsc::channel();
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let lines = BufReader::new(&client).lines().map_while(io::Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let head = head.join("\n");
            let target = head.split(' ').nth(1).unwrap_or_default();
            let (status, length) = match target
                .rsplit('/')
                .next()
                .and_then(|it| it.split('?').next())
            {
                Some("file" | "caf%C3%A9") => ("200 OK", BODY.len()),
                Some("cut") => ("200 OK", BODY.len() + 1),
                Some("moved") => ("302 Found\r\nLocation: file", BODY.len()),
                Some("abroad") => ("302 Found\r\nLocation: café", BODY.len()),
                Some("circle") => ("302 Found\r\nLocation: circle", BODY.len()),
                _ => ("403 Forbidden", BODY.len()),
            };
            let _ = sender.send(head);
            let headers = format!("Content-Length: {length}\r\nConnection: close");
            let _ = client
                .write_all(format!("HTTP/1.1 {status}\r\n{headers}\r\n\r\n{BODY}").as_bytes());
        }
    });
    Ok((port, heads))
}

/// Replaces a file that holds `old` with `url`, which should hold `expected`. Gives what it then holds.
fn manage(minion: &Minion, url: &str, expected: &str) -> Result<(Answer, String)> {
    minion.sh("echo old >file")?;
    let hash = digest(expected);
    let answer = minion.apply(&format!(
        "{{{{ pillar.root }}}}/file:\n  file.managed: [source: '{url}', source_hash: '{hash}']\n"
    ))?;
    Ok((answer, minion.sh("cat *")?))
}

fn a_redirect_is_followed() -> Result<()> {
    let ((port, _), minion) = (serve()?, Minion::new()?);
    for path in ["moved", "abroad"] {
        let (answer, text) = manage(&minion, &format!("http://127.0.0.1:{port}/{path}"), BODY)?;
        ensure!(answer.code == 0 && text == BODY, "{answer}");
    }
    Ok(())
}

fn a_long_query_is_cached() -> Result<()> {
    let ((port, heads), minion) = (serve()?, Minion::new()?);
    // The first makes the longest name that a file may have.
    for length in [246, 247, 3000, 3001] {
        let url = format!("http://127.0.0.1:{port}/file?sig={}", "0".repeat(length));
        let (answer, text) = manage(&minion, &url, BODY)?;
        ensure!(answer.code == 0 && text == BODY, "{answer}");
        assert_eq!(heads.try_iter().count(), 1);
    }
    Ok(())
}

fn a_copy_obeys_its_source_hash() -> Result<()> {
    let ((port, heads), minion) = (serve()?, Minion::new()?);
    let url = format!("http://127.0.0.1:{port}/file");
    let hash = |text: &str| format!("source_hash=sha256={}", digest(text));
    for function in ["cp.cache_file", "cp.get_url"] {
        minion.call(&[function, &url, &hash(BODY)])?.ok()?;
    }
    assert_eq!(heads.try_iter().count(), 1);
    for function in ["cp.cache_file", "cp.get_url"] {
        let answer = minion.call(&[function, &url, &hash("other")])?;
        ensure!(answer.to_string().contains("does not match"), "{answer}");
    }
    Ok(())
}

fn the_cache_lists_its_copies() -> Result<()> {
    let minion = Minion::new()?;
    minion.file("app/one", BODY)?;
    std::fs::create_dir(minion.path("states/app/empty"))?;
    let copies = minion.call(&["cp.cache_master"])?.ok()?.clone();
    ensure!(
        copies.to_string().contains("/files/base/app/one"),
        "{copies}"
    );
    let with_empty = minion.call(&["cp.cache_dir", "salt://app", "include_empty=True"])?;
    let folder = with_empty.ok()?[1].as_str().unwrap_or_default();
    ensure!(
        folder.ends_with("/app/empty") && std::path::Path::new(folder).is_dir(),
        "{with_empty}"
    );
    assert_eq!(minion.call(&["cp.list_minion"])?.ok()?, &copies);
    Ok(())
}

fn a_failed_download_changes_nothing() -> Result<()> {
    let ((port, _), minion) = (serve()?, Minion::new()?);
    for (path, expected, reason) in [
        ("file", "other", "does not match"),
        ("cut", BODY, "Cannot download"),
        ("circle", BODY, "too many redirects"),
        ("private", BODY, "HTTP 403"),
    ] {
        let (answer, text) = manage(
            &minion,
            &format!("http://127.0.0.1:{port}/{path}"),
            expected,
        )?;
        ensure!(
            answer.code != 0 && answer.stdout.contains(reason),
            "{answer}"
        );
        ensure!(text == "old\n", "{path} left {text:?}");
    }
    Ok(())
}

fn a_rendered_url_is_fetched_each_time() -> Result<()> {
    let ((port, heads), minion) = (serve()?, Minion::new()?);
    let url = format!("http://127.0.0.1:{port}/file");
    for _ in 0..2 {
        minion.call(&["slsutil.renderer", &url])?.ok()?;
        assert_eq!(heads.try_iter().count(), 1);
    }
    Ok(())
}

fn a_proxy_gets_plain_requests_and_tunnels_the_rest() -> Result<()> {
    let ((origin, direct), (proxy, proxied), minion) = (serve()?, serve()?, Minion::new()?);
    minion.config(&format!(
        "{{proxy_host: 127.0.0.1, proxy_port: {proxy}, proxy_username: ann, proxy_password: 'p@ss'}}"
    ))?;
    let (answer, text) = manage(&minion, &format!("http://127.0.0.1:{origin}/moved"), BODY)?;
    ensure!(answer.code == 0 && text == BODY, "{answer}");
    let (answer, _) = manage(&minion, &format!("https://127.0.0.1:{origin}/other"), BODY)?;
    ensure!(answer.code != 0, "the proxy refused the tunnel: {answer}");

    let heads: Vec<_> = proxied.try_iter().collect();
    for start in [
        format!("GET http://127.0.0.1:{origin}/moved HTTP/1.1\n"),
        format!("GET http://127.0.0.1:{origin}/file HTTP/1.1\n"),
        format!("CONNECT 127.0.0.1:{origin} HTTP/1.1\n"),
    ] {
        let fits = |head: &String| {
            head.starts_with(&start) && head.contains("Proxy-Authorization: Basic YW5uOnBAc3M=")
        };
        ensure!(heads.iter().any(fits), "no {start:?} in {heads:#?}");
    }
    ensure!(direct.try_recv().is_err(), "a request passed the proxy by");
    Ok(())
}

fn no_proxy_passes_the_proxy_by() -> Result<()> {
    let ((origin, direct), (proxy, proxied), minion) = (serve()?, serve()?, Minion::new()?);
    minion.config(&format!(
        "{{proxy_host: 127.0.0.1, proxy_port: {proxy}, proxy_username: ann, proxy_password: x, no_proxy: [127.0.0.1]}}"
    ))?;
    let (answer, text) = manage(&minion, &format!("http://127.0.0.1:{origin}/file"), BODY)?;
    ensure!(answer.code == 0 && text == BODY, "{answer}");
    let head = direct.try_recv()?;
    ensure!(
        head.starts_with("GET /file ") && !head.contains("Proxy-"),
        "{head}"
    );
    ensure!(proxied.try_recv().is_err(), "the proxy was asked");
    Ok(())
}
