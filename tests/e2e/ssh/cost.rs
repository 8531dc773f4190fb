//! The benchmark: `saltern ssh` beside salt-ssh and Ansible, taking turns. `./dev bench-ssh` runs it.
//!
//! Each has a twin of its own. Ansible pipelines, gathers no facts, and keeps its connection from run to
//! run, as it does by default. The other two log in anew for each run.

use std::process::Command;
use std::time::Instant;

use anyhow::ensure;
use libtest_mimic::Trial;
use serde_json::{Map, Value, json};

use super::rig::{Desk, Target};
use super::salt;
use crate::support::{Answer, Program, Result, tools, trials};

const MANY: usize = 50;

const STATES: &str = "
{% for n in range(4) %}
/srv/app/part{{ n }}: {file.directory: [mode: '0755', makedirs: true]}
{% endfor %}
{% for n in range(10) %}
/srv/app/part0/{{ n }}.conf:
  file.managed: [source: 'salt://app.conf.j2', template: jinja, mode: '0644', context: {n: {{ n }}, port: {{ pillar.port }}}]
{% endfor %}
{% for n in range(2) %}
/srv/app/link{{ n }}: {file.symlink: [target: /srv/app/part{{ n }}]}
{% endfor %}
/srv/app/motd: {file.managed: [contents: Welcome, mode: '0644']}
staff-group: {group.present: [name: shop]}
staff-user: {user.present: [name: shop, gid: shop, createhome: false]}
touch /srv/app/ready: {cmd.run: [creates: /srv/app/ready]}
";

const TEMPLATE: &str = "name = app{{ n }}\nport = {{ port }}\n";

/// The same twenty, for Ansible.
fn playbook() -> Value {
    let part = |n| format!("/srv/app/part{n}");
    let folders =
        (0..4).map(|n| json!({"file": {"path": part(n), "state": "directory", "mode": "0755"}}));
    let files = (0..10).map(|n| {
        let dest = format!("/srv/app/part0/{n}.conf");
        json!({"template": {"src": "states/app.conf.j2", "dest": dest, "mode": "0644"}, "vars": {"n": n}})
    });
    let links = (0..2).map(
        |n| json!({"file": {"path": format!("/srv/app/link{n}"), "src": part(n), "state": "link"}}),
    );
    let rest = [
        json!({"copy": {"dest": "/srv/app/motd", "content": "Welcome\n", "mode": "0644"}}),
        json!({"group": {"name": "shop"}}),
        json!({"user": {"name": "shop", "group": "shop", "create_home": false}}),
        json!({"command": {"cmd": "touch /srv/app/ready", "creates": "/srv/app/ready"}}),
    ];
    let tasks = Vec::from_iter(folders.chain(files).chain(links).chain(rest));
    json!([{"hosts": "t0", "gather_facts": false, "vars": {"port": 8080}, "tasks": tasks}])
}

pub fn trials() -> Vec<Trial> {
    match std::env::var_os("SALTERN_BENCH") {
        Some(_) => trials![beside_salt_and_ansible: [Debian, Salt]],
        None => Vec::new(),
    }
}

/// One program's desk and target.
struct Side {
    /// `None` is Ansible.
    program: Option<Program>,
    desk: Desk,
    target: Target,
}

impl Side {
    fn new(program: Option<Program>) -> Result<Self> {
        let desk = Desk::new()?;
        let target = salt::twin(&desk, program.unwrap_or(Program::Salt))?;
        let entry = target.entry("root", json!({}));
        let mut hosts = Map::from_iter((0..MANY).map(|n| (format!("t{n}"), entry.clone())));
        let inventory = Map::from_iter(hosts.keys().map(|id| (id.clone(), Value::Null)));
        hosts.insert(
            "new".into(),
            target.entry("root", json!({"thin_dir": "/var/tmp/new"})),
        );
        desk.roster(hosts.into())?;
        desk.write("states/main.sls", STATES)?;
        desk.write("states/app.conf.j2", TEMPLATE)?;
        desk.write("pillar/top.sls", "base: {'*': [app]}")?;
        desk.write("pillar/app.sls", "port: 8080")?;

        let vars = json!({
            "ansible_host": "127.0.0.1",
            "ansible_port": target.port,
            "ansible_user": "root",
            "ansible_ssh_private_key_file": desk.path("home/key"),
            "ansible_ssh_common_args": format!("-F {}", desk.path("home/ssh_config").display()),
            "ansible_python_interpreter": "/usr/bin/python3",
        });
        desk.write(
            "hosts.json",
            json!({"all": {"hosts": inventory, "vars": vars}}).to_string(),
        )?;
        desk.write("main.json", playbook().to_string())?;
        desk.write(
            "ansible.cfg",
            "[defaults]\ninventory = hosts.json\nforks = 25\n[connection]\npipelining = true\n",
        )?;
        Ok(Self {
            program,
            desk,
            target,
        })
    }

    fn ansible(&self, program: &str) -> Command {
        let mut command = self.desk.program(tools().join("ansible/bin").join(program));
        command.env("LC_ALL", "C.UTF-8");
        command
    }

    /// Applies the states. It gives the seconds, and whether all twenty had nothing to do.
    fn apply(&self) -> Result<(f64, bool)> {
        let Some(program) = self.program else {
            let (seconds, answer) = time(self.ansible("ansible-playbook").arg("main.json"))?;
            return Ok((seconds, answer.stdout.contains("ok=20   changed=0")));
        };
        let (seconds, mut answer) = time(salt::command(&self.desk, program)?.args([
            "--out=json",
            "t0",
            "state.apply",
            "main",
        ]))?;
        answer.value = serde_json::from_str::<Value>(&answer.stdout)?["t0"].take();
        Ok((
            seconds,
            answer.states().count() == 20 && answer.unchanged().is_ok(),
        ))
    }

    fn no_op(&self) -> Result<Option<f64>> {
        let (seconds, was_idle) = self.apply()?;
        ensure!(
            was_idle,
            "{:?} did not find twenty states in order",
            self.program
        );
        Ok(Some(seconds))
    }

    /// Ansible leaves nothing on a target, so it has no first contact.
    fn first_contact(&self) -> Result<Option<f64>> {
        self.target.sh("rm -rf /var/tmp/new")?;
        self.program.map(|_| self.ping("new", 1)).transpose()
    }

    /// The same, where the controller has yet to pack what it sends.
    fn first_ever(&self) -> Result<Option<f64>> {
        crate::support::run(self.desk.program("rm").args(["-rf", "run"]))?;
        self.first_contact()
    }

    fn many(&self) -> Result<Option<f64>> {
        self.ping("t*", MANY).map(Some)
    }

    fn ping(&self, glob: &str, count: usize) -> Result<f64> {
        let ((seconds, answer), word) = match self.program {
            Some(program) => (
                time(salt::command(&self.desk, program)?.args([glob, "test.ping"]))?,
                "True",
            ),
            None => (
                time(self.ansible("ansible").args([glob, "-m", "ping"]))?,
                "pong",
            ),
        };
        ensure!(
            answer.stdout.matches(word).count() == count,
            "not all answered: {answer}"
        );
        Ok(seconds)
    }
}

fn time(command: &mut Command) -> Result<(f64, Answer)> {
    let start = Instant::now();
    let answer = Answer::of(command)?;
    let seconds = start.elapsed().as_secs_f64();
    answer.ok()?;
    Ok((seconds, answer))
}

/// `SALTERN_BENCH` is the number of rounds. Each figure is their median.
fn beside_salt_and_ansible() -> Result<()> {
    type Step = fn(&Side) -> Result<Option<f64>>;
    let rounds: usize = std::env::var("SALTERN_BENCH")?.parse()?;
    ensure!(rounds > 0, "there must be a round");
    let sides = [
        Side::new(Some(Program::Saltern))?,
        Side::new(Some(Program::Salt))?,
        Side::new(None)?,
    ];
    let mut files = Vec::new();
    for side in &sides {
        side.apply()?;
        files.push(
            side.target
                .sh("cd /srv; find app -printf '%p %y %m %l\n' | sort; grep -r '' app | sort")?,
        );
    }
    ensure!(
        files.iter().all(|it| *it == files[0]),
        "they did different work: {files:#?}"
    );

    println!("| Run | Saltern | salt-ssh | Ansible |\n|---|---|---|---|");
    let steps: [(&str, Step); 4] = [
        ("20 states, with nothing to do", Side::no_op),
        ("First contact with a target", Side::first_contact),
        ("The same, on a new controller", Side::first_ever),
        ("A ping of 50 targets, 25 at once", Side::many),
    ];
    for (name, step) in steps {
        let mut times = sides.each_ref().map(|_| Vec::new());
        for _ in 0..rounds {
            for (side, times) in sides.iter().zip(&mut times) {
                times.extend(step(side)?);
            }
        }
        let [ours, others @ ..] = times.map(|mut times| {
            times.sort_by(f64::total_cmp);
            times.get(times.len() / 2).copied()
        });
        let ours = ours.unwrap_or_default();
        let cell = |time: Option<f64>| {
            time.map_or("-".into(), |time| {
                format!("{time:.2} s ({:.1}x)", time / ours)
            })
        };
        println!(
            "| {name} | {ours:.2} s | {} |",
            others.map(cell).join(" | ")
        );
    }
    Ok(())
}
