//! What the operator types and sees: the settings, the roster, many targets at once, and the summary.

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::CommandExt;
use std::process::Stdio;

use libtest_mimic::Trial;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Map, Value, json};

use super::rig::{Desk, PASSWORD, Target, answer, free_port};
use crate::support::{Answer, Program, Result, run, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        wrong_settings_stop_the_run: [Tool("ssh-keygen")],
        many_targets: [Debian],
        logins: [Debian, Tool("gpg")],
    ]
}

#[track_caller]
fn assert_says(answer: &Answer, code: i32, text: &str) {
    assert!(
        answer.code == code && answer.stderr.contains(text),
        "expected {code} and {text:?}: {answer}"
    );
}

fn wrong_settings_stop_the_run() -> Result<()> {
    let desk = Desk::new()?;
    let defaults = format!(
        "roster_defaults: {{host: 127.0.0.1, port: {}}}\n",
        free_port()?
    );
    desk.config(&defaults)?;

    for (entry, message) in [
        ("{host: '-oProxyCommand=touch made'}", "host must be a name"),
        ("{host: '127.0.0.1 -v'}", "host must be a name"),
        ("'-v@127.0.0.1'", "the user must be a user's name"),
        (
            "{user: 'a -oProxyCommand=touch'}",
            "user must be a user's name",
        ),
        (
            "{sudo_user: '$(touch made)'}",
            "sudo_user must be a user's name",
        ),
        ("{port: '22 -v'}", "port must be a number"),
        (
            "{priv: \"key\\nProxyCommand touch made\"}",
            "priv must be one line",
        ),
        (
            "{remote_port_forwards: '1:127.0.0.1:1 -v'}",
            "remote_port_forwards must be as for",
        ),
        (
            "{ssh_options: ['-v']}",
            "ssh_options must be a list of NAME=VALUE",
        ),
        ("127.0.0.1:2222", "host must have no port in it"),
        ("{sudo: 'no'}", "sudo must be True or False"),
        (
            "{password: sesame}",
            "'password' is not a key. Did you mean 'passwd'?",
        ),
        ("{passwd: 'sdb://vault/x'}", "sdb://vault/x needs a profile"),
        (
            "{winrm: true}",
            "Saltern does not support the roster's key winrm",
        ),
        ("[127.0.0.1]", "an entry must be an address"),
    ] {
        desk.write(
            "conf/roster",
            format!("\u{feff}good: {{}}\r\nweb: {entry}\r\n"),
        )?;
        let refused = desk.ssh(&["*", "test.ping"])?;
        assert_says(&refused, 1, &format!("roster:2: web: {message}"));
        assert_eq!(refused.stdout, "");
    }
    // The wrong entry stops no run that is aimed at another.
    assert_says(&desk.ssh(&["good", "-r", "true"])?, 20, "roster:2: web:");

    desk.write("conf/roster", "web: {passwd: sesame{{ nothing.here }}}")?;
    let broken = desk.ssh(&["-H"])?;
    assert_says(&broken, 1, "conf/roster:1:");
    assert!(!broken.stderr.contains("sesame"), "{broken}");

    desk.write("conf/roster", "web: {relenv: true, rack: 7}")?;
    for (line, code, message) in [
        ("db* test.ping", 1, "No matching targets found in roster"),
        (
            "-N db test.ping",
            1,
            "ssh_list_nodegroups has no group 'db'",
        ),
        ("-E ( test.ping", 1, "is no regular expression"),
        ("-L web,db -r true", 20, "db is not in the roster"),
        (
            "--roster scan web test.ping",
            1,
            "does not support the roster 'scan'",
        ),
        (
            "--roster-file absent web test.ping",
            1,
            "cannot read the roster",
        ),
        ("--saltfile absent web test.ping", 64, "absent"),
        (
            "-G os:Debian test.ping",
            64,
            "does not support salt-ssh's --grain",
        ),
        ("--update-roster web test.ping", 64, "never written to"),
        ("-b 0 web test.ping", 64, "expected a number of targets"),
        ("--sudo web -r true", 20, "--sudo has no effect with -r"),
        ("-t -H", 0, "--regen-thin has no effect"),
        ("-H", 0, "key relenv has no effect"),
        ("-H", 0, "key rack has no effect"),
    ] {
        assert_says(&desk.ssh(&Vec::from_iter(line.split(' ')))?, code, message);
    }

    desk.write("conf/roster", "web: {}")?;
    for (option, message) in [
        (
            "ext_pillar: [git: []]",
            "does not support the option ext_pillar",
        ),
        (
            "fileserver_backend: [roots, gitfs]",
            "does not support the fileserver_backend gitfs",
        ),
        ("ssh_port: many", "ssh_port must be a number"),
        ("ssh_max_procs: 0", "ssh_max_procs must be a number"),
    ] {
        desk.config(&format!("{defaults}{option}"))?;
        assert_says(&desk.ssh(&["web", "test.ping"])?, 1, message);
    }
    desk.config(&format!(
        "{defaults}ssh_usr: ops\nthin_extra_mods: six\nfile_root: /srv"
    ))?;
    let warned = desk.ssh(&["-H"])?;
    assert_says(
        &warned,
        0,
        "test.conf:2: 'ssh_usr' is not an option. Did you mean 'ssh_user'?",
    );
    assert_says(&warned, 0, "test.conf:3: 'thin_extra_mods' has no effect");
    assert_says(&warned, 0, "Did you mean 'file_roots'?");
    // A master's daemon may share the file.
    desk.config(&format!(
        "{defaults}interface: 127.0.0.1\nworker_threads: 9\nauto_accept: false\nuser: salt"
    ))?;
    assert_eq!(desk.ssh(&["-H"])?.stderr, "");

    desk.write("Saltfile", "salt-ssh:\n  ssh_max_procs: few")?;
    assert_says(&desk.ssh(&["-H"])?, 64, "Saltfile: invalid value 'few'");
    desk.write(
        "Saltfile",
        "salt-ssh:\n  config_dir: conf\n  output: txt\n  ssh_port: 22",
    )?;
    let listed = Answer::of(desk.program(Program::Saltern.path()).args(["ssh", "-H"]))?;
    assert_says(&listed, 0, "Saltfile:4: 'ssh_port' has no effect");
    assert!(
        listed.stdout.ends_with("roster: {'web': '127.0.0.1'}\n"),
        "{listed}"
    );
    // The command line wins.
    assert!(desk.ssh(&["-H"])?.value.is_object());
    Ok(())
}

fn many_targets() -> Result<()> {
    let desk = Desk::new()?;
    let target = desk.target(&[])?;
    a_summary_tells_the_outcomes_apart(&desk, &target)?;
    fifty_all_answer(&desk, &target)?;
    batches_go_in_turn(&desk, &target)?;
    one_that_hangs_holds_no_other_up(&desk, &target)
}

fn a_summary_tells_the_outcomes_apart(desk: &Desk, target: &Target) -> Result<()> {
    let entry = || target.entry("root", json!({}));
    let dead = json!({"host": "127.0.0.1", "port": free_port()?});
    desk.roster(json!({"new": entry(), "same": entry(), "wrong": entry(), "dead": dead}))?;
    let states = "{new: {file.managed: [name: /srv/new, contents: hello]}, same: test.nop, wrong: test.fail_without_changes}";
    desk.write("states/main.sls", format!("{{% load_yaml as all %}}{states}{{% endload %}}{{{{ {{'it': all[grains.id]}} | json }}}}"))?;

    let plan = Answer::of(desk.command().args(["new", "state.plan", "main"]))?;
    let expected =
        "new:\nFiles:\n  + /srv/new  file 0644 root:root  [it]\n      +hello\n\nPlan: 1 to add";
    assert!(
        plan.code == 2 && plan.stdout.starts_with(expected),
        "{plan}"
    );
    let plan = desk.ssh(&["new", "state.plan", "main"])?;
    assert_eq!(plan.value["new"]["counts"]["add"], 1, "{plan}");

    // They are one machine, on which one run goes at a time.
    let apply = ["--max-procs=1", "*", "state.apply", "main"];
    let dry = desk.ssh(&[&apply[..], &["test=True"]].concat())?;
    assert_says(&dry, 20, "would change: new");
    let real = desk.ssh(&apply)?;
    let summary = "4 targets: 1 unchanged, 1 changed, 1 failed, 1 unreachable\n  changed:      new\n  failed:       wrong\n  unreachable:  dead\n";
    assert_says(&real, 20, summary);
    assert_eq!(real.value.as_object().map(Map::len), Some(4), "{real}");
    desk.ssh(&["new", "state.plan", "main"])?.ok()?;
    Ok(())
}

/// Makes the roster `t0`, `t1` and so on, and gives those names.
fn numbered(desk: &Desk, target: &Target, count: usize) -> Result<Vec<String>> {
    let ids = Vec::from_iter((0..count).map(|n| format!("t{n}")));
    // Debian's sshd passes this on, so that a raw command can tell them apart.
    let entry = |id: &String| {
        (
            id.clone(),
            target.entry(
                "root",
                json!({"ssh_options": [format!("SetEnv=LC_ID={id}")]}),
            ),
        )
    };
    desk.roster(Map::from_iter(ids.iter().map(entry)).into())?;
    Ok(ids)
}

fn fifty_all_answer(desk: &Desk, target: &Target) -> Result<()> {
    let ids = numbered(desk, target, 50)?;
    let all = desk.ssh(&["*", "grains.get", "id"])?;
    assert_says(&all, 0, "50 targets: 50 succeeded");
    assert_eq!(
        all.value,
        Value::from_iter(ids.iter().map(|id| (id.clone(), id.clone())))
    );
    Ok(())
}

fn batches_go_in_turn(desk: &Desk, target: &Target) -> Result<()> {
    numbered(desk, target, 6)?;
    // `t0` outlasts `t1`, so a third that did not wait for the whole batch would come before it.
    let script =
        "[ $LC_ID != t0 ] || { until grep -qs t1 /tmp/order; do sleep 0.1; done; sleep 1; }
        echo $LC_ID >>/tmp/order; [ $LC_ID != t2 ]";
    let stopped = desk.ssh(&["-b", "30%", "--failhard", "*", "-r", script])?;
    assert_says(
        &stopped,
        20,
        "3 succeeded, 1 failed, 2 not run\n  failed:       t2\n  not run:      t4,t5",
    );
    let order = target.sh("cat /tmp/order")?;
    assert!(
        order.starts_with("t1\nt0\n") && order.lines().count() == 4,
        "{order}"
    );
    assert_says(
        &desk.ssh(&["-b", "2", "*", "-r", "[ $LC_ID != t0 ]"])?,
        20,
        "5 succeeded, 1 failed",
    );
    Ok(())
}

fn one_that_hangs_holds_no_other_up(desk: &Desk, target: &Target) -> Result<()> {
    numbered(desk, target, 4)?;
    let mut command = desk.command();
    command.args([
        "--max-procs=2",
        "--out=txt",
        "*",
        "-r",
        "[ $LC_ID != t0 ] || sleep 120",
    ]);
    let mut child = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    let mut lines = BufReader::new(child.stdout.take().expect("it is piped")).lines();
    for id in ["t1", "t2", "t3"] {
        let line = lines.next().transpose()?.unwrap_or_default();
        assert!(line.starts_with(id), "{line}");
    }
    kill_process(Pid::from_child(&child), Signal::INT)?;
    let mut stderr = String::new();
    child
        .stderr
        .take()
        .expect("it is piped")
        .read_to_string(&mut stderr)?;
    assert_eq!(child.wait()?.code(), Some(130), "{stderr}");
    assert!(stderr.contains("3 succeeded, 1 failed"), "{stderr}");
    Ok(())
}

fn logins() -> Result<()> {
    let desk = Desk::new()?;
    let target = desk.target(&[])?;
    let whoami = |id: &str, answer: Answer| -> Result<String> {
        Ok(answer.ok()?[id]["stdout"]
            .as_str()
            .unwrap_or_default()
            .trim()
            .into())
    };

    // No roster is needed.
    fs::remove_file(desk.path("conf/roster"))?;
    let port = format!("--ssh-option=Port={}", target.port);
    assert_eq!(
        whoami(
            "127.0.0.1",
            desk.ssh(&[&port, "plain@127.0.0.1", "-r", "whoami"])?
        )?,
        "plain"
    );

    // The short form, an import, gpg, sdb and a hook.
    desk.write("states/net.jinja", "{% set address = '127.0.0.1' %}")?;
    desk.config(&format!(
        "roster_defaults: {{port: {}}}\nenv: {{driver: env}}",
        target.port
    ))?;
    let encrypt = "mkdir -m 700 conf/gpgkeys; export GNUPGHOME=$PWD/conf/gpgkeys
        gpg -q --batch --passphrase '' --quick-generate-key roster future-default default never
        echo \"$0\" | gpg -q --armor --encrypt -r roster";
    let cipher = run(desk.program("sh").args(["-ec", encrypt, PASSWORD]))?;
    desk.write(
        "conf/roster",
        format!(
            "#!jinja|yaml|gpg
{{% from 'net.jinja' import address %}}
short: {{{{ address }}}}
secret: {{host: 127.0.0.1, user: ops, passwd: {}}}
asked: {{host: 127.0.0.1, user: ops}}
named: {{host: 127.0.0.1, user: sdb://env/WHO}}
hooked: {{host: 127.0.0.1, ssh_pre_hook: mkdir /tmp/once}}",
            json!(cipher)
        ),
    )?;
    let mut all = desk.command();
    all.env("WHO", "admin").args([
        "-s",
        "--out=json",
        "-L",
        "short,secret,named,hooked",
        "-r",
        "whoami",
    ]);
    let all = answer(&mut all);
    let plain = desk.ssh(&["plain@short", "-r", "whoami"]);
    let again = desk.ssh(&["hooked", "-r", "touch /tmp/ran"]);
    run(desk
        .program("gpgconf")
        .args(["--homedir", "conf/gpgkeys", "--kill", "gpg-agent"]))?;
    let all = all?;
    for (id, user) in [
        ("short", "root\n"),
        ("secret", "ops\n"),
        ("named", "admin\n"),
        ("hooked", "root\n"),
    ] {
        assert_eq!(all.ok()?[id]["stdout"], user, "{all}");
    }
    assert_eq!(whoami("short", plain?)?, "plain");
    assert_says(&again?, 20, "ssh_pre_hook failed");
    target.sh("test ! -e /tmp/ran")?;

    // A plain user, with no root_dir and through the link, trades a password for a new key.
    desk.roster(json!({"web": {"host": "127.0.0.1", "port": target.port, "user": "ops"}}))?;
    desk.config("")?;
    desk.write("conf/master", "ssh_config_file: home/ssh_config")?;
    desk.write("typed", format!("{PASSWORD}\n"))?;
    fs::copy(Program::Saltern.path(), desk.path("salt-ssh"))?;
    run(desk.program("chown").args(["-R", "nobody", "."]))?;
    let as_user = || {
        // In a session of its own it has no terminal, and so reads the password from standard input.
        let mut command = desk.program("setsid");
        command.uid(65534).gid(65534).env_remove("XDG_CACHE_HOME");
        command.args(["-w", "./salt-ssh", "-c", "conf", "--out=json", "web"]);
        command
    };
    assert_eq!(Answer::of(as_user().args(["-r", "true"]))?.code, 20);
    let typed = fs::File::open(desk.path("typed"))?;
    answer(
        as_user()
            .args(["--askpass", "--key-deploy", "-r", "true"])
            .stdin(typed),
    )?
    .ok()?;
    assert!(
        desk.path("home/.cache/saltern/etc/salt/pki/master/ssh/salt-ssh.rsa")
            .exists()
    );
    assert_eq!(
        answer(as_user().args(["cmd.run", "whoami"]))?.ok()?["web"],
        "ops"
    );
    Ok(())
}
