//! `saltern ssh` beside the real salt-ssh, on twin targets of which only Salt's has Python.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use libtest_mimic::Trial;
use serde_json::json;

use super::rig::{Desk, Target, free_port};
use crate::support::{Answer, Program, Result, checkout, digest, run, tools, trials, write};

/// Each is run by both, after the highstate, and must print the same and end with the same code.
const COMMANDS: &str = r#"
    root test.ping
    root test.false --out json
    root cmd.run 'echo out; exit 4' --out yaml
    root test.echo text=0640 --no-parse text --out json --out-indent=-1
    root state.apply failing
    root state.apply failing test=True --state-output terse
    root state.apply absent
    root pillar.get upstreams
    sudoer pillar.items
    sudoer grains.get role --out txt
    sudoer -r whoami
    root -r 'echo out; echo err >&2; exit 3'
    root -r echo 'a  b' '$HOME' --out json
    -L root,sudoer,absent -r true --static
    -E 'r.|s' -r true --static
    -N pair -r true --static
    '[r]oo?' -r true --out raw
    -H
    --roster-file conf/short short -r whoami
    --saltfile conf/Saltfile root -r true
"#;

/// For these, only the exit code and the kind of the value are the same.
const LOOSE_COMMANDS: &str = "
    dead test.ping --out json
    root no.such --out json
    root cmd.run --out json
    root
";

/// All that the states manage.
const FILES: &str =
    "cd /srv; find site -printf '%p %y %m %u:%g %l\n' | sort; grep -r '' site | sort";

/// What each step gave.
type Record = BTreeMap<String, String>;

pub fn trials() -> Vec<Trial> {
    trials![leaves_the_same_files_and_prints_the_same: [Debian, Salt]]
}

fn leaves_the_same_files_and_prints_the_same() -> Result<()> {
    let tree = run(Command::new("sh")
        .current_dir(checkout("tests/ssh"))
        .args(["-c", "grep -r '' . | sort"]))?;
    let venv = Program::Salt.venv().expect("Salt has a venv");
    let release = fs::read_to_string(venv.join(".requirements"))?;
    let key = digest(
        [
            &*tree,
            &release,
            include_str!("salt.rs"),
            include_str!("rig.rs"),
        ]
        .concat(),
    );
    let cached = tools().join(format!("parity/ssh-{}.json", &key[..16]));
    let salt: Record = match fs::read(&cached).map(|json| serde_json::from_slice(&json)) {
        Ok(Ok(record)) => record,
        _ => {
            let salt = record(Program::Salt)?;
            write(&cached, serde_json::to_vec_pretty(&salt)?)?;
            salt
        }
    };
    let ours = record(Program::Saltern)?;
    let differences = salt
        .iter()
        .filter(|(step, text)| ours.get(*step) != Some(text));
    let report = |(step, text): (&String, &String)| {
        format!("== {step}\n-- Salt:\n{text}\n-- Saltern:\n{}\n", ours[step])
    };
    let report: String = differences.map(report).collect();
    assert!(report.is_empty(), "{report}");
    Ok(())
}

fn record(program: Program) -> Result<Record> {
    let desk = Desk::new()?;
    let target = twin(&desk, program)?;
    run(Command::new("cp")
        .arg("-RT")
        .arg(checkout("tests/ssh"))
        .arg(desk.path("")))?;
    desk.roster(json!({
        "root": target.entry("root", json!({})),
        "sudoer": target.entry("admin", json!({"grains": {"role": "web"}})),
        // Only through a terminal can Salt give sudo a password.
        "password": target.entry("ops", json!({"tty": program == Program::Salt})),
        "dead": {"host": "127.0.0.1", "port": free_port()?},
    }))?;
    desk.config(&format!(
        "roster_defaults: {{port: {}}}\nssh_list_nodegroups: {{pair: [root, sudoer]}}",
        target.port
    ))?;
    desk.write(
        "conf/short",
        "{% for id in ['short'] %}{{ id }}: {host: plain@127.0.0.1}{% endfor %}",
    )?;
    desk.write(
        "conf/Saltfile",
        "salt-ssh: {output: json, output_indent: 1, static: true}",
    )?;
    let ask = |line: &str| {
        Answer::of(
            command(&desk, program)?.args(shlex::split(line).expect("its quotes are closed")),
        )
    };

    let mut record = Record::new();
    // The three are one machine, on which one run goes at a time.
    for id in ["root", "sudoer", "password"] {
        let answer = ask(&format!("{id} state.apply --out json"))?;
        answer.ok()?;
        let states: serde_json::Value = serde_json::from_str(&answer.stdout)?;
        let states = states[id].as_object().into_iter().flatten();
        let results: BTreeMap<_, _> = states.map(|(tag, state)| (tag, &state["result"])).collect();
        record.insert(format!("{id}'s states"), format!("{results:#?}"));
    }
    let files = target.sh(FILES)?;
    for line in [
        "site/sudoer/beta.conf:workers = 4",
        "site/password/reloads:root",
    ] {
        assert!(files.contains(line), "{files}");
    }
    record.insert("files".into(), files);

    let lines = |text: &'static str| text.trim().lines().map(str::trim);
    for line in lines(COMMANDS) {
        let answer = ask(line)?;
        let text = answer
            .stdout
            .replace(&format!("{}", desk.path("").display()), "");
        let timeless: Vec<_> = text.lines().map(without_times).collect();
        record.insert(
            line.into(),
            format!("{}\nexit code {}", timeless.join("\n"), answer.code),
        );
    }
    for line in lines(LOOSE_COMMANDS) {
        let answer = ask(line)?;
        let whole: serde_json::Value = serde_json::from_str(&answer.stdout).unwrap_or_default();
        let value = &whole[line.split(' ').next().unwrap_or_default()];
        let keys = value.as_object().map(|map| Vec::from_iter(map.keys()));
        let shape = (value.is_string(), keys, &value["retcode"], answer.code);
        record.insert(line.into(), format!("{shape:?}"));
    }
    Ok(record)
}

fn without_times(line: &str) -> &str {
    let starts = ["Started:", "Duration:", "Total run time:"].map(|label| line.find(label));
    &line[..starts.into_iter().flatten().min().unwrap_or(line.len())]
}

/// A target with what `program` needs there.
pub fn twin(desk: &Desk, program: Program) -> Result<Target> {
    if program == Program::Salt {
        return desk.target(&["python3"]);
    }
    let target = desk.target(&[])?;
    target.sh("! command -v python3")?;
    Ok(target)
}

/// `saltern ssh` or salt-ssh, with the desk's config.
pub fn command(desk: &Desk, program: Program) -> Result<Command> {
    let Some(venv) = program.venv() else {
        return Ok(desk.command());
    };
    // salt-ssh has no option that keeps these from the real user's `~/.ssh/config`.
    for tool in ["ssh", "scp"] {
        let (script, config) = (desk.path("bin").join(tool), desk.path("home/ssh_config"));
        if !script.exists() {
            write(
                &script,
                format!(
                    "#!/bin/sh\nexec /usr/bin/{tool} -F {} \"$@\"\n",
                    config.display()
                ),
            )?;
            fs::set_permissions(&script, fs::Permissions::from_mode(0o755))?;
        }
    }
    let mut command = desk.program(venv.join("bin/salt-ssh"));
    command.env(
        "PATH",
        format!("{}:/usr/bin:/bin", desk.path("bin").display()),
    );
    command.arg("-c").arg(desk.path("conf"));
    Ok(command)
}
