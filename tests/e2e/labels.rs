//! SELinux labels. The tests stand in for SELinux, and see only what `restorecon` is asked.

use libtest_mimic::Trial;

use crate::support::{Answer, Minion, Program, Result, trials};

pub fn trials() -> Vec<Trial> {
    trials![each_call_labels_what_it_made: [Root, Tool("unshare")]]
}

fn each_call_labels_what_it_made() -> Result<()> {
    let minion = Minion::new()?;
    minion.file("tree/one", "1")?;
    minion.file("tree/sub/two", "2")?;
    minion.file(
        "main.sls",
        "{{ pillar.root }}/made/tree: {file.recurse: [source: salt://tree]}
{{ pillar.root }}/made/link: {file.symlink: [target: tree]}
{{ pillar.root }}/old: {file.managed: [contents: new]}",
    )?;
    minion.sh(r#"mkdir bin; printf '#!/bin/sh\necho "$@" >>%s/asked\n' "$PWD" >bin/restorecon; chmod +x bin/*"#)?;
    let run = |selinux: &str| {
        let script = format!(
            r#"rm -rf made; echo old >old; : >asked; mount -t tmpfs none /sys/fs; {selinux}
            PATH=$PWD/bin:$PATH exec "$@" state.apply main"#
        );
        let saltern = minion.command(Program::Saltern);
        let mut command = minion.program("unshare");
        command.args(["--mount", "sh", "-ec", &script, "sh"]);
        Answer::of(command.arg(saltern.get_program()).args(saltern.get_args()))?.ok()?;
        minion.sh(r#"sed "s,$PWD/,,g" asked"#)
    };
    assert_eq!(run("")?, "");
    let asked = run("mkdir /sys/fs/selinux; echo 1 >/sys/fs/selinux/enforce")?;
    let runs: Vec<_> = (asked.lines())
        .map(|line| std::collections::BTreeSet::from_iter(line.split(' ').skip(2)))
        .collect();
    let tree = [
        "made",
        "made/tree",
        "made/tree/one",
        "made/tree/sub",
        "made/tree/sub/two",
    ];
    assert_eq!(runs, [tree.into(), ["made/link"].into()]);
    Ok(())
}
