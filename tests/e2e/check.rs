//! `saltern check`.

use libtest_mimic::Trial;
use serde_json::Value;

use crate::support::{Answer, Debian, Minion, Program, Result, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        a_sound_tree_passes_and_nothing_runs,
        the_package_index_is_left_alone: [Debian],
        each_obstacle_has_its_place,
        a_broken_file_hides_no_other,
        what_a_state_lacks_is_found_and_other_failures_are_noted,
        one_cause_is_one_paragraph_and_notes_wait_for_their_flag,
        the_given_grains_choose_the_branch,
        what_the_daemon_would_call_counts,
        a_missing_function_names_its_library,
        runs_without_end_are_a_finding,
        a_tree_that_gives_no_states_does_not_pass,
        a_public_key_is_judged_as_the_run_judges_it: [Tool("openssl")],
    ]
}

fn report(minion: &Minion, sls: &[&str]) -> Result<(i32, Value)> {
    let mut command = minion.program(Program::Saltern.path());
    command.args(["check", "--out=json", "-c"]);
    let answer = Answer::of(command.arg(minion.path("conf")).args(sls))?;
    let report = serde_json::from_str(&answer.stdout).expect(&answer.stderr);
    Ok((answer.code, report))
}

/// Each finding must start with the first text of its pair, and hold the second.
fn finds(minion: &Minion, sls: &[&str], expected: &[(&str, &str)]) -> Result<()> {
    let (code, findings) = check(minion, sls)?;
    assert_eq!((code, findings.len()), (2, expected.len()), "{findings:#?}");
    for (finding, (start, word)) in findings.iter().zip(expected) {
        assert!(
            finding.starts_with(start) && finding.contains(word),
            "{finding}"
        );
    }
    Ok(())
}

/// The exit code, and each finding as a line.
fn check(minion: &Minion, sls: &[&str]) -> Result<(i32, Vec<String>)> {
    let (code, report) = report(minion, sls)?;
    let folder = minion.path("").display().to_string();
    let line = |finding: &Value| {
        let parts = ["kind", "place", "problem"].map(|key| finding[key].as_str().unwrap());
        parts.join(" ").replace(&folder, "")
    };
    let findings = report["findings"].as_array().unwrap();
    Ok((code, findings.iter().map(line).collect()))
}

fn a_sound_tree_passes_and_nothing_runs() -> Result<()> {
    let minion = Minion::new()?;
    minion.file("top.sls", "base: {'*': [main]}")?;
    minion.file(
        "main.sls",
        "{{ pillar.root }}/a: {file.managed: [contents: a, unless: touch guard]}\n\
         touch ran: cmd.run\n\
         call: {module.run: [{file.touch: ['{{ pillar.root }}/b']}]}",
    )?;
    assert_eq!(check(&minion, &[])?, (0, vec![]));
    assert_eq!(minion.sh("ls")?, "");
    Ok(())
}

fn the_package_index_is_left_alone() -> Result<()> {
    let minion = Minion::in_debian(&[])?;
    minion.file("main.sls", "hello: {pkg.installed: [refresh: true]}")?;
    let check = format!("touch start; {} check -c ../conf main", Debian::SALTERN);
    assert!(minion.sh(&check)?.contains("States checked: 1"));
    assert_eq!(minion.sh("find /var/lib -cnewer start")?, "");
    Ok(())
}

fn each_obstacle_has_its_place() -> Result<()> {
    let minion = Minion::new()?;
    minion.config("\ncython_enable: true")?;
    minion.policy(&format!(
        "rules: [{{paths: ['{}/*'], max_mode: '0640'}}]",
        minion.root().display()
    ))?;
    minion.file("_engines/shop.py", "")?;
    minion.file(
        "shop/init.sls",
        "shop: mysql_database.present\n\
         call: {module.run: [{mysql.query: [a]}]}\n\
         open: {file.managed: [name: '{{ pillar.root }}/a', mode: 644, require: [shop]]}\n\
         typo: {file.managed: [name: '{{ pillar.root }}/b', mode: 600, contents: b, uesr: root]}",
    )?;

    let expected = [
        ("python states/_engines/shop.py", "Python"),
        ("function states/shop/init.sls:1", "mysql_database.present"),
        ("function states/shop/init.sls:2", "mysql.query"),
        ("denied states/shop/init.sls:3", "Denied by policy"),
        ("option conf/minion.d/test.conf:2", "cython_enable"),
        ("warning states/shop/init.sls:4", "uesr"),
    ];
    finds(&minion, &["shop"], &expected)
}

fn a_broken_file_hides_no_other() -> Result<()> {
    let minion = Minion::new()?;
    minion.file("top.sls", "base: {'*': [secrets, db, web]}")?;
    minion.file("secrets.sls", "key: {{ salt['vault.read_secret']('a') }}")?;
    minion.file("db.sls", "db: mysql_database.present")?;
    minion.file(
        "web.sls",
        "web: {docker_container.running: [require: [db]]}",
    )?;
    let expected = [
        ("compile states/secrets.sls", "vault.read_secret"),
        ("function states/db.sls:1", "mysql_database.present"),
        ("function states/web.sls:1", "docker_container.running"),
    ];
    finds(&minion, &[], &expected)?;
    finds(&minion, &["secrets", "db", "web"], &expected)?;

    minion.file("web.sls", "web: {test.nop: [require: [key]]}")?;
    finds(&minion, &[], &expected[..2])?;

    minion.file("web.sls", "web: {test: [name: a]}")?;
    let malformed = ("compile states/web.sls", "No function declared");
    finds(&minion, &[], &[expected[0], malformed, expected[1]])?;

    minion.pillar("key: {{ salt['vault.read_secret']('a') }}")?;
    finds(
        &minion,
        &["db"],
        &[("compile the pillar", "vault.read_secret")],
    )
}

fn what_a_state_lacks_is_found_and_other_failures_are_noted() -> Result<()> {
    let minion = Minion::new()?;
    minion.file("vault.j2", "{{ salt['vault.read_secret']('a') }}")?;
    minion.file("filter.j2", "{{ 1 | orchard }}")?;
    let managed = |id: &str, arguments: &str| {
        format!("{id}: {{file.managed: [name: '{{{{ pillar.root }}}}/{id}', {arguments}]}}\n")
    };
    let lost = managed("lost", "source: 'salt://nowhere'");
    let states = [
        managed("vault", "source: 'salt://vault.j2', template: jinja"),
        managed("mako", "source: 'salt://vault.j2', template: mako"),
        "script: {cmd.script: [source: 'salt://vault.j2', template: jinja]}\n".into(),
        "systemctl restart salt-minion: cmd.run\n".into(),
        "guard: {test.nop: [unless: [fun: vault.has]]}\n".into(),
        managed("slot", "contents: '__slot__:salt:vault.pick(8)'"),
        managed("filter", "source: 'salt://filter.j2', template: jinja"),
        "own: {test.fail_without_changes: [comment: It has no function]}\n".into(),
        lost.clone(),
    ];
    minion.file("main.sls", states.concat())?;
    let expected = [
        ("function states/main.sls:5", "vault.has"),
        ("function states/main.sls:6", "vault.pick"),
        ("unsupported states/main.sls:4", "stops Saltern's"),
        ("unsupported states/main.sls:3", "vault.read_secret"),
        ("unsupported states/main.sls:1", "vault.read_secret"),
        ("unsupported states/main.sls:2", "mako"),
        ("unsupported states/main.sls:7", "no filter named 'orchard'"),
    ];
    finds(&minion, &["main"], &expected)?;

    minion.file("main.sls", lost)?;
    let (code, report) = report(&minion, &["main"])?;
    assert_eq!((code, &report["failures"][0]["id"]), (0, &"lost".into()));
    Ok(())
}

fn one_cause_is_one_paragraph_and_notes_wait_for_their_flag() -> Result<()> {
    let minion = Minion::new()?;
    minion.file(
        "main.sls",
        "typo: {file.managed: [name: '{{ pillar.root }}/b', contents: b, uesr: root]}\n\
         a: mysql_user.present\nb: mysql_database.present\nc: mysql_database.present\n\
         {{ pillar.root }}/lost: {file.managed: [source: 'salt://nowhere']}",
    )?;
    let shown = |flags: &[&str]| {
        let mut command = minion.program(Program::Saltern.path());
        Answer::of(
            command
                .args(["check", "main", "-c"])
                .arg(minion.path("conf"))
                .args(flags),
        )
    };
    let text = shown(&[])?.stdout;
    let headings = Vec::from_iter(
        text.lines()
            .filter_map(|line| line.rsplit('/').next().filter(|_| !line.starts_with(' '))),
    );
    assert_eq!(
        headings[..5],
        [
            "2 places: function",
            "",
            "main.sls:2: function",
            "",
            "main.sls:1: warning"
        ],
        "{text}"
    );
    assert!(
        text.contains("3 things stand") && text.contains("too: 1. --notes"),
        "{text}"
    );
    assert!(
        !text.contains("salt://nowhere") && shown(&["--notes"])?.stdout.contains(": note"),
        "{text}"
    );
    Ok(())
}

fn the_given_grains_choose_the_branch() -> Result<()> {
    let minion = Minion::new()?;
    minion.file(
        "main.sls",
        "a: {{ 'zypper.run' if grains.os == 'SUSE' else 'test.nop' }}",
    )?;
    minion.file("grains.json", r#"{"db01": {"os": "SUSE", "id": "db01"}}"#)?;
    assert_eq!(check(&minion, &["main"])?, (0, vec![]));
    for grains in ["{os: SUSE}", "../states/grains.json"] {
        finds(
            &minion,
            &["main", "--grains", grains],
            &[("function", "zypper.run")],
        )?;
    }
    Ok(())
}

fn what_the_daemon_would_call_counts() -> Result<()> {
    let minion = Minion::new()?;
    minion.file("main.sls", "a: test.nop")?;
    minion.config("schedule: {sound: {function: test.ping, minutes: 5}, job: {function: orchard.count, minutes: 5}}")?;
    minion.pillar(
        "schedule: {report: {function: test.ping, minutes: 5, returner: orchard}}\n\
         beacons: {load: [averages: {1m: [0, 2]}], frost: [interval: 5]}\n\
         mine_functions: {test.ping: [], trees: [mine_function: orchard.trees]}",
    )?;
    let (code, findings) = check(&minion, &["main"])?;
    assert_eq!((code, findings.len()), (2, 4), "{findings:#?}");
    for name in [
        "orchard.count",
        "returner orchard",
        "beacon frost",
        "orchard.trees",
    ] {
        assert!(
            findings.iter().any(|finding| finding.contains(name)),
            "{findings:#?}"
        );
    }
    Ok(())
}

fn a_missing_function_names_its_library() -> Result<()> {
    let minion = Minion::new()?;
    minion.file(
        "main.sls",
        "a: postgres_user.present\n'b: c': docker_image.present",
    )?;
    let expected = [
        ("function", "saltern library install salt "),
        (
            "function",
            "State b: c: Saltern has no function docker_image.present. The extension saltext-dockermod",
        ),
    ];
    finds(&minion, &["main"], &expected)?;
    for words in [
        &["mysql.query"][..],
        &["slsutil.renderer", "string={{ salt.mysql.query() }} "],
    ] {
        let answer = minion.call(words)?;
        assert!(answer.stderr.contains("saltext-mysql"), "{answer}");
    }
    Ok(())
}

fn runs_without_end_are_a_finding() -> Result<()> {
    let minion = Minion::new()?;
    minion.file(
        "main.sls",
        "{% set next = pillar.get('n', 0) + 1 %}\n\
         run{{ next }}: {module.run: [state.apply: [mods: main, pillar: {n: {{ next }} }]]}",
    )?;
    finds(&minion, &["main"], &[("compile main", "was not checked")])
}

fn a_tree_that_gives_no_states_does_not_pass() -> Result<()> {
    let minion = Minion::new()?;
    minion.file("main.sls", "a: {{ salt['vault.read_secret']('a') }}")?;
    for (sls, word) in [
        (&["main"][..], "vault.read_secret"),
        (&[], "no states for web01"),
    ] {
        let (code, findings) = check(&minion, sls)?;
        assert!(code == 2 && findings[0].contains(word), "{findings:?}");
    }
    Ok(())
}

/// Without the key, the state would make an empty file that all can read, among the minion's keys.
fn a_public_key_is_judged_as_the_run_judges_it() -> Result<()> {
    let minion = Minion::new()?;
    let pki = minion.path("run/etc/salt/pki/minion");
    std::fs::create_dir_all(&pki)?;
    let key = pki.join("minion.pub").display().to_string();
    let sls = format!("{key}: {{file.managed: [mode: 644, replace: false]}}");

    let refused = minion.apply(&sls)?;
    assert!(refused.stdout.contains("Denied by policy"), "{refused}");
    let (_, findings) = check(&minion, &["main"])?;
    assert!(
        matches!(&findings[..], [finding] if finding.starts_with("denied")),
        "{findings:?}"
    );

    minion.sh(&format!(
        "openssl genrsa 2048 | openssl rsa -pubout -out {key}; chmod 600 {key}"
    ))?;
    assert_eq!(check(&minion, &["main"])?, (0, vec![]));
    minion.apply(&sls)?.ok()?;
    assert_eq!(minion.sh(&format!("stat -c %a {key}"))?, "644\n");
    Ok(())
}
