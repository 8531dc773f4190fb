//! What `saltern plan` shows, and its exit codes.

use libtest_mimic::Trial;

use super::{command, plan};
use crate::support::{Answer, Minion, Program, Result, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        lists_files_and_then_effects: [Root],
        shows_no_secret: [Root],
        takes_the_lock_and_journals_as_a_dry_run_does: [Root],
        names_the_dry_run_where_it_cannot_mount: [Root, Tool("setpriv")],
    ]
}

fn lists_files_and_then_effects() -> Result<()> {
    let minion = Minion::new()?;
    minion.sh("echo 'port = 80' >site; touch old")?;
    let sls = "
        new: {file.managed: [name: {{ pillar.root }}/new, contents: 'size = 1']}
        edit: {file.replace: [name: {{ pillar.root }}/new, pattern: '1', repl: '2', backup: False]}
        site: {file.managed: [name: {{ pillar.root }}/site, contents: 'port = 8080', mode: '0640']}
        old: {file.absent: [name: {{ pillar.root }}/old]}
        tell: {cmd.run: [name: echo changed, onchanges: [site]]}
        ";
    minion.file("main.sls", sls)?;
    let shown = Answer::of(&mut command(&minion))?;
    let expected = "\
Files:
  + ROOT/new  file 0644 root:root  [new, edit]
      +size = 1
      @@ -1 +1 @@
      -size = 1
      +size = 2
  - ROOT/old  file 0644 root:root  [old]
  ~ ROOT/site  0644 -> 0640  [site]
      @@ -1 +1 @@
      -port = 80
      +port = 8080

Commands (predicted):
  > echo changed  [tell]

Plan: 1 to add, 1 to change, 1 to remove; 1 command.
";
    let root = minion.root().display().to_string();
    assert_eq!(
        (shown.code, &*shown.stdout.replace(&root, "ROOT")),
        (2, expected)
    );

    minion.call(&["state.apply", "main"])?.ok()?;
    minion.file("main.sls", sls.replace("'size = 1'", "'size = 2'"))?;
    let shown = Answer::of(&mut command(&minion))?;
    assert_eq!(
        (shown.code, &*shown.stdout),
        (0, "No changes, in 5 states.\n")
    );

    for broken in [
        "a: test.fail_without_changes",
        "{% if %}",
        "a: {module.run: [state.plan: []]}",
    ] {
        assert_eq!(plan(&minion, broken)?.code, 1, "{broken}");
    }
    Ok(())
}

fn shows_no_secret() -> Result<()> {
    let minion = Minion::new()?;
    minion.pillar("password: hidden-in-the-pillar")?;
    minion.sh("echo 'password = hidden-before' | tee private >quiet; chmod 600 private; echo hidden-elsewhere >source")?;
    let review = plan(
        &minion,
        "
        {% set root = pillar.root %}
        private: {file.managed: [name: {{ root }}/private, contents: 'password = {{ pillar.password }}']}
        open: {file.managed: [name: {{ root }}/open, contents_pillar: password, mode: '0644']}
        quiet: {file.managed: [name: {{ root }}/quiet, contents: hidden-by-choice, show_changes: False]}
        copy: {file.managed: [name: {{ root }}/copy, source: {{ root }}/source, mode: '0600']}
        unlogged: {file.managed: [name: {{ root }}/unlogged, contents: hidden-unlogged, no_log: True]}
        command: {cmd.run: [name: 'echo {{ pillar.password }}']}
        ",
    )?;
    assert_eq!(review.value["failing"][0], "open", "{review}");
    for shown in [review, Answer::of(&mut command(&minion))?] {
        let text = shown.to_string();
        assert!(!text.contains("hidden-"), "{text}");
        assert!(
            text.contains("+password = <secret>") && text.contains("Denied by policy"),
            "{text}"
        );
    }
    Ok(())
}

fn takes_the_lock_and_journals_as_a_dry_run_does() -> Result<()> {
    let minion = Minion::new()?;
    minion.file(
        "main.sls",
        "
        asked: {file.managed: [name: {{ pillar.root }}/file, onlyif: 'true']}
        denied: {file.managed: [name: {{ pillar.root }}/../conf/policy.d/a.yaml, makedirs: True]}
        ",
    )?;
    let journal = |arguments: &[&str]| {
        let job = minion.call(&[&["--metadata"], arguments].concat())?;
        let mut command = minion.bare(Program::Saltern);
        command.args([
            "journal",
            job.value["jid"].as_str().unwrap_or_default(),
            "--out=json",
            "-c",
        ]);
        let shown = Answer::of(command.arg(minion.path("conf")))?;
        let job: serde_json::Value = serde_json::from_str(&shown.stdout)?;
        let entries = job["entries"].as_array().into_iter().flatten();
        Result::<_>::Ok(Vec::from_iter(entries.map(|it| it["state"].to_string())))
    };
    let planned = journal(&["state.plan", "main"])?;
    assert_eq!(planned, [r#""asked""#, r#""denied""#]);
    assert_eq!(planned, journal(&["state.apply", "main", "test=True"])?);

    let lock = std::fs::File::open(minion.path("run/var/cache/salt/minion/state.lock"))?;
    lock.lock()?;
    let refused = Answer::of(&mut command(&minion))?;
    assert!(
        refused.code == 1 && refused.stdout.contains("queue=True"),
        "{refused}"
    );
    Ok(())
}

fn names_the_dry_run_where_it_cannot_mount() -> Result<()> {
    let minion = Minion::new()?;
    minion.file("main.sls", "{{ pillar.root }}/file: file.managed")?;
    let plan = command(&minion);
    let mut command = minion.program("setpriv");
    command.args(["--bounding-set", "-sys_admin"]);
    let refused = Answer::of(command.arg(plan.get_program()).args(plan.get_args()))?;
    assert!(
        refused.code == 1 && refused.stderr.contains("test=True"),
        "{refused}"
    );
    assert_eq!(minion.sh("ls")?, "");
    Ok(())
}
