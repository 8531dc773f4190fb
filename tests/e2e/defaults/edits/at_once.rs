//! Edits take turns, among jobs and among parallel states.

use std::fs::{self, File};
use std::thread;
use std::time::Duration;

use anyhow::ensure;
use libtest_mimic::Trial;

use crate::support::{Answer, Minion, Result, digest, trials, write};

pub fn trials() -> Vec<Trial> {
    trials![
        edits_of_one_file_lose_nothing,
        writes_to_the_grains_and_the_mine_lose_nothing,
        edits_of_system_files_lose_nothing: [Debian],
        changes_to_a_groups_members_lose_nothing: [Debian],
        edits_in_python_lose_nothing: [Python],
        edits_that_wait_for_each_other_end,
        a_lock_on_the_file_holds_up_no_edit,
        a_tenant_holds_up_no_run_for_long: [Root],
    ]
}

const JOBS: usize = 3;
const STATES: usize = 3;

/// Runs each of `states` in several jobs at once, and in parallel in each, with another `{{ word }}`
/// every time. Each of `outputs` is a command that must then print all of those words.
fn all_are_kept(minion: &Minion, states: &[(&str, &str)], outputs: &[&str]) -> Result<()> {
    let mut sls = format!(
        "{{% set root = pillar.root %}}{{% for n in range({STATES}) %}}\
         {{% set word = 'word' ~ pillar.job ~ n %}}\n"
    );
    for (at, (function, arguments)) in states.iter().enumerate() {
        sls += &format!("{at}-{{{{ n }}}}:\n  {function}: [{arguments}, parallel: true]\n");
    }
    minion.file("main.sls", sls + "{% endfor %}")?;
    thread::scope(|scope| {
        let apply = |job| {
            let pillar = format!("pillar={{job: {job}}}");
            let answer = minion.call(&["state.apply", "main", "concurrent=True", &pillar])?;
            answer.ok().map(drop)
        };
        let jobs = Vec::from_iter((0..JOBS).map(|job| scope.spawn(move || apply(job))));
        jobs.into_iter().try_for_each(|job| job.join().unwrap())
    })?;
    for output in outputs {
        let text = minion.sh(output)?;
        for (job, n) in (0..JOBS).flat_map(|job| (0..STATES).map(move |n| (job, n))) {
            let word = format!("word{job}{n}");
            ensure!(text.contains(&word), "{output} lacks {word}:\n{text}");
        }
    }
    Ok(())
}

fn edits_of_one_file_lose_nothing() -> Result<()> {
    let minion = Minion::new()?;
    let (hosts, aliases) = (minion.managed("hosts"), minion.managed("aliases"));
    minion.config(&format!("hosts.file: {hosts}\naliases.file: {aliases}"))?;
    minion.sh("echo end | tee block line >replace; ln -s replace link")?;
    let states = [
        ("file.append", "name: '{{ root }}/append', text: {{ word }}"),
        (
            "file.prepend",
            "name: '{{ root }}/prepend', text: {{ word }}",
        ),
        (
            "file.replace",
            "name: '{{ root }}/{{ 'link' if n else 'replace' }}', pattern: end, repl: {{ word }} end, backup: false",
        ),
        (
            "file.line",
            "name: '{{ root }}/line', content: {{ word }}, mode: insert, before: end",
        ),
        (
            "file.blockreplace",
            "name: '{{ root }}/block', marker_start: <{{ word }}, marker_end: {{ word }}>, append_if_not_found: true, backup: false",
        ),
        (
            "file.keyvalue",
            "name: '{{ root }}/keyvalue', key: {{ word }}, value: x, create_if_missing: true, append_if_not_found: true",
        ),
        (
            "file.serialize",
            "name: '{{ root }}/serialize', dataset: { {{ word }}: 1}, merge_if_exists: true",
        ),
        (
            "ini.options_present",
            "name: '{{ root }}/ini', sections: {main: { {{ word }}: 1}}",
        ),
        ("host.present", "name: {{ word }}, ip: 192.0.2.1"),
        ("alias.present", "name: {{ word }}, target: root"),
    ];
    let files = "aliases append block hosts ini keyvalue line link prepend replace serialize";
    let outputs = Vec::from_iter(files.split(' ').map(|file| format!("cat {file}")));
    all_are_kept(
        &minion,
        &states,
        &Vec::from_iter(outputs.iter().map(|it| &**it)),
    )?;
    assert_eq!(minion.sh("echo $(ls -A)")?.trim(), files);
    Ok(())
}

fn writes_to_the_grains_and_the_mine_lose_nothing() -> Result<()> {
    let states = [
        ("grains.present", "name: top-{{ word }}, value: 1"),
        ("grains.present", "name: 'map:in-{{ word }}', value: 1"),
        ("grains.list_present", "name: list, value: item-{{ word }}"),
        (
            "module.run",
            "mine.send: [name: {{ word }}, mine_function: test.ping]",
        ),
    ];
    let outputs = [
        "grep top- ../conf/grains",
        "grep in- ../conf/grains",
        "grep item- ../conf/grains",
        "cat ../run/var/cache/salt/minion/datastore",
    ];
    all_are_kept(&Minion::new()?, &states, &outputs)
}

fn edits_of_system_files_lose_nothing() -> Result<()> {
    let states = [
        ("cron.present", "name: echo {{ word }}"),
        (
            "pkgrepo.managed",
            "name: 'deb http://127.0.0.1/{{ word }} a b', file: /etc/apt/sources.list.d/all.list, refresh: false",
        ),
        ("ssh_auth.present", "name: AAAA{{ word }}AA, user: root"),
        (
            "ssh_known_hosts.present",
            "name: {{ word }}, key: AAAA, enc: ssh-rsa, hash_known_hosts: false",
        ),
    ];
    let outputs = [
        "crontab -l",
        "cat /etc/apt/sources.list.d/all.list",
        "cat /root/.ssh/authorized_keys",
        "cat /etc/ssh/ssh_known_hosts",
    ];
    all_are_kept(&Minion::in_debian(&["cron"])?, &states, &outputs)
}

fn changes_to_a_groups_members_lose_nothing() -> Result<()> {
    let minion = Minion::in_debian(&[])?;
    minion.sh("for n in 00 01 02 10 11 12 20 21 22; do useradd word$n; done")?;
    let states = [("group.present", "name: staff, addusers: [{{ word }}]")];
    all_are_kept(&minion, &states, &["getent group staff"])
}

fn edits_in_python_lose_nothing() -> Result<()> {
    let minion = Minion::new()?.with_python()?;
    let module = "
def add(root, word):
    with open(root + '/list') as file:
        old = file.read()
    with open(root + '/list', 'w') as file:
        file.write(old + word)
    with open(root + '/log', 'a') as file:
        file.write(word)
    return True
";
    minion.file("_modules/words.py", module)?;
    minion.call(&["saltutil.sync_all"])?.ok()?;
    let (sum, root) = (digest(module), minion.managed("*"));
    minion.policy(&format!(
        "modules: {{'_modules/words.py': {{digest: 'sha256:{sum}', write: ['{root}']}}}}"
    ))?;
    let inode = minion.sh("touch list log; stat -c %i log")?;
    let states = [("module.run", "words.add: ['{{ root }}', {{ word }}]")];
    all_are_kept(&minion, &states, &["cat list", "cat log"])?;
    assert_eq!(minion.sh("stat -c %i log")?, inode);
    Ok(())
}

/// Each state has the turn at its own file while its template edits the other's.
fn edits_that_wait_for_each_other_end() -> Result<()> {
    let minion = Minion::new()?;
    minion.sh("touch a b")?;
    let template = "
{%- do salt['cmd.run']('touch ' ~ own ~ '; until [ -e ' ~ other ~ ' ]; do sleep 0.1; done', python_shell=True, cwd=pillar.root ~ '/..') -%}
{%- do salt['file.append'](pillar.root ~ '/' ~ own, 'nested') -%}
{%- do salt['file.append'](pillar.root ~ '/' ~ other, 'crossed') -%}
last";
    minion.file("crossing", template)?;
    let answer = minion.apply(
        "{% for own, other in ['ab', 'ba'] %}
{{ pillar.root }}/{{ own }}:
  file.append: [source: salt://crossing, context: {own: {{ own }}, other: {{ other }}}, parallel: true]
{% endfor %}",
    )?;
    let failed = Vec::from_iter(answer.states().filter(|it| it["result"] == false));
    let gave_way =
        |state: &serde_json::Value| state.to_string().contains("another call is editing");
    ensure!(matches!(failed[..], [state] if gave_way(state)), "{answer}");
    assert_eq!(minion.sh("sort a b")?, "crossed\nlast\nnested\nnested\n");
    Ok(())
}

fn a_lock_on_the_file_holds_up_no_edit() -> Result<()> {
    let minion = Minion::new()?;
    let path = minion.managed("file");
    fs::write(&path, "old\n")?;
    let held = [File::open(&path)?, File::open(minion.root())?];
    held.iter().try_for_each(File::lock)?;
    minion.call(&["file.replace", &path, "old", "new"])?.ok()?;
    let turns = "stat -c %a ../run/var/cache/salt/minion/saltern/turns";
    assert_eq!(minion.sh(&format!("cat file; {turns}"))?, "new\n600\n");
    Ok(())
}

fn a_tenant_holds_up_no_run_for_long() -> Result<()> {
    let minion = Minion::new()?;
    let (root, tree) = (minion.root(), minion.path("shop"));
    let (root, path) = (root.display(), minion.managed("file"));
    minion.policy(&format!(
        "tenants: {{shop: {{user: nobody, file_roots: ['{}'], write: ['{root}/**'], functions: ['*']}}}}",
        tree.display()
    ))?;
    let stall = format!(
        "{{% do salt['file.touch']('{root}/begun') %}}\
         {{% for _ in range(60) %}}{{% if not salt['file.contains']('{path}', 'root') %}}\
         {{% do salt['test.sleep'](1) %}}{{% endif %}}{{% endfor %}}tenant"
    );
    write(&tree.join("stall"), stall)?;
    minion.sh("touch file; chown nobody . file")?;
    let append = |more: &[&str]| {
        let answer = minion.call(&[&["state.single", "file.append", &path], more].concat())?;
        answer.ok()?;
        Result::<Answer>::Ok(answer)
    };
    thread::scope(|scope| {
        let tenant = scope.spawn(|| append(&["source=salt://stall", "--tenant=shop"]));
        while !tenant.is_finished() && !minion.root().join("begun").exists() {
            thread::sleep(Duration::from_millis(20));
        }
        let own = append(&["text=root"])?;
        tenant.join().unwrap()?;
        ensure!(own.stdout.contains("was not waited for"), "{own}");
        assert_eq!(minion.sh("cat file")?, "root\ntenant\n");
        Ok(())
    })
}
