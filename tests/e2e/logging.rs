//! What the log shows at the level `debug`.

use std::os::unix::net::UnixDatagram;
use std::time::Duration;

use anyhow::ensure;
use libtest_mimic::Trial;

use crate::support::{HttpServer, Minion, Program, Result, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        it_tells_each_step_and_no_secret,
        the_systems_journal_gets_it_masked: [Root, Tool("unshare")],
    ]
}

const TOKEN: &str = "plum-Orchard-4471";

fn with_token() -> Result<Minion> {
    let minion = Minion::new()?;
    minion.pillar(&format!("api: {{token: {TOKEN}}}"))?;
    Ok(minion)
}

fn it_tells_each_step_and_no_secret() -> Result<()> {
    let minion = with_token()?;
    let server = HttpServer::serve(minion.path("states"))?;
    let sls = "page: {file.managed: [name: {{ pillar.root }}/page, skip_verify: true,
    source: 'URL/main.sls?t={{ pillar.api.token }}']}
greet: {cmd.run: [name: 'true {{ pillar.api.token }}']}
hush: {cmd.run: [name: true unlisted, output_loglevel: quiet]}";
    minion.file("main.sls", sls.replace("URL", &server.url()))?;
    let answer = minion.call(&["-l", "debug", "state.apply", "main"])?;
    answer.ok()?;
    for line in [
        "[call=state.apply] Rendering main.sls of base",
        "[state=page] [call=file.managed] Fetching http://127.0.0.1:",
        "[state=page] [call=file.managed] Granted write /",
        "[state=greet] [call=cmd.run] Running true <secret>",
        "[state=hush] [call=cmd.run] Running (not shown",
    ] {
        ensure!(answer.stderr.contains(line), "no {line:?} in {answer}");
    }
    for hidden in [TOKEN, "unlisted"] {
        ensure!(!answer.stderr.contains(hidden), "{answer}");
    }
    Ok(())
}

fn the_systems_journal_gets_it_masked() -> Result<()> {
    let minion = with_token()?;
    minion.file("main.sls", "'true {{ pillar.api.token }}': cmd.run")?;
    minion.config(
        "{master_type: disable, log_level: debug, log_file: 'file:///dev/log',
        schedule: {once: {function: state.apply, args: [main], hours: 1}}}",
    )?;
    minion.sh("mkdir -p run/systemd/journal")?;
    let journal = UnixDatagram::bind(minion.root().join("run/systemd/journal/socket"))?;
    journal.set_read_timeout(Some(Duration::from_secs(60)))?;
    let script = r#"mount --bind run /run && exec "$0" minion -c "$1" 2>log"#;
    let mut daemon = minion.program("unshare");
    daemon
        .args(["-m", "sh", "-c", script])
        .args([Program::Saltern.path(), minion.path("conf")]);
    let mut daemon = daemon.spawn()?;

    let (mut entries, mut buffer) = (String::new(), vec![0; 1 << 16]);
    while !entries.contains("Running true <secret>")
        && let Ok(length) = journal.recv(&mut buffer)
    {
        entries += &String::from_utf8_lossy(&buffer[..length]);
    }
    drop(journal);
    daemon.kill()?;
    daemon.wait()?;
    ensure!(
        entries.contains("Running true <secret>"),
        "{entries}{}",
        minion.sh("cat log")?
    );
    ensure!(!entries.contains(TOKEN), "{entries}");
    Ok(())
}
