//! What only a program that embeds a minion can give to a job: a master, and a compiled pillar.

use std::path::Path;
use std::sync::{Arc, Mutex};

use libtest_mimic::Trial;
use saltern_minion::{Config, Dict, Error, Master, Minion, Policy, Request, Value, dict};

use crate::support::{Result, trials, write};

pub fn trials() -> Vec<Trial> {
    trials![
        fire_event_sends_the_result_without_its_secrets,
        a_given_pillars_secrets_stay_out_of_the_journal,
        a_plan_tells_the_master_nothing_and_leaves_the_process_as_it_was: [Root],
    ]
}

/// A master that keeps what it is sent.
#[derive(Default)]
struct Recorder(Mutex<Vec<(String, Dict)>>);

impl Master for Recorder {
    fn request(&self, command: &str, load: &Dict) -> Result<Value, Error> {
        self.0.lock().unwrap().push((command.into(), load.clone()));
        Ok(Value::None)
    }
}

fn minion_in(folder: &Path) -> Result<Minion> {
    let policy = Policy::parse([(Path::new("policy"), &b"secrets: [token]"[..])])?;
    let root_dir = &*folder.to_string_lossy();
    let options = dict! {
        "id" => "web01", "file_client" => "local", "root_dir" => root_dir, "pillar_roots" => dict! {},
    };
    Ok(Minion::with_policy(
        Config::from_options(folder, &options),
        policy,
    ))
}

fn with_token(function: &str, argument: &str) -> Request {
    let mut request = Request::new(function).arg(argument);
    request.pillar_overrides = Some(dict! { "token" => "correct-horse" });
    request
}

fn fire_event_sends_the_result_without_its_secrets() -> Result<()> {
    let (folder, master) = (tempfile::tempdir()?, Arc::new(Recorder::default()));
    let states = "a: {test.nop: [fire_event: true]}\nb: test.nop\n\
                  c: {module.run: [test.echo: [{{ pillar.token }}], fire_event: is/done]}";
    let mut request = with_token("state.template_str", states);
    request.master = Some(master.clone());
    let jid = minion_in(folder.path())?.call(request)?.jid;

    let sent = master.0.lock().unwrap();
    assert_eq!(sent.len(), 2, "{sent:?}");
    for ((command, load), label) in sent.iter().zip(["a", "is/done"]) {
        let load = Value::from(load.clone());
        assert_eq!(command, "_minion_event");
        let tag = format!("salt/state_result/{jid}/web01/{label}");
        assert_eq!(load.get("tag"), Some(tag.into()));
        assert_eq!(load.traverse("data:ret:result", ":"), Some(true.into()));
        assert!(!load.to_string().contains("horse"), "{load}");
    }
    Ok(())
}

fn a_given_pillars_secrets_stay_out_of_the_journal() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let minion = minion_in(folder.path())?;
    let jid = minion
        .call(with_token("cmd.run", "true correct-horse"))?
        .jid;
    let job = minion.journal(None, &jid)?;
    assert_eq!(job.entries[0].action.object, "true <secret>");
    Ok(())
}

fn a_plan_tells_the_master_nothing_and_leaves_the_process_as_it_was() -> Result<()> {
    let (folder, master) = (tempfile::tempdir()?, Arc::new(Recorder::default()));
    let (states, file) = (folder.path().join("srv/salt"), folder.path().join("file"));
    let sls = format!(
        "{{% do salt['event.send']('from/template') %}}\n\
         file: {{file.managed: [name: {file:?}, fire_event: true]}}\n\
         event: {{event.send: [name: from/state]}}\n\
         mine: {{module.run: [mine.send: [test.ping]]}}\n"
    );
    write(&states.join("main.sls"), sls)?;
    let options = dict! {
        "id" => "web01", "file_client" => "local", "root_dir" => &*folder.path().to_string_lossy(),
        "file_roots" => dict! { "base" => vec![&*states.to_string_lossy()] }, "pillar_roots" => dict! {},
    };
    let minion = Minion::with_policy(
        Config::from_options(folder.path(), &options),
        Policy::default(),
    );
    let call = |function: &str| {
        let mut request = Request::new(function).arg("main");
        request.master = Some(master.clone());
        minion.call(request)
    };

    let planned = call("state.plan")?;
    assert_eq!(planned.retcode, 0, "{}", planned.value);
    for words in [
        "event from/template",
        "event from/state",
        "mine function test.ping",
    ] {
        assert!(
            planned.value.to_string().contains(words),
            "{}",
            planned.value
        );
    }
    assert!(master.0.lock().unwrap().is_empty() && !file.exists());
    assert_eq!(
        minion
            .call(Request::new("mine.get").arg("*").arg("test.ping"))?
            .value,
        Value::from(Dict::new())
    );

    call("state.apply")?;
    assert!(master.0.lock().unwrap().len() == 3 && file.exists());
    Ok(())
}
