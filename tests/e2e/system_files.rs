//! What the modules for crontabs, keys, hosts and the like do better than Salt.

use libtest_mimic::Trial;

use crate::support::{Minion, Result, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        no_value_forges_a_line: [Debian],
        a_crontab_keeps_its_other_lines: [Debian],
        the_clock_and_aliases_converge: [Debian],
    ]
}

fn no_value_forges_a_line() -> Result<()> {
    let minion = Minion::in_debian(&["cron"])?;
    let states = [
        r#"cron.present: [name: "true\n* * * * * forged"]"#,
        r#"cron.present: [identifier: "a\n* * * * * forged"]"#,
        r#"cron.present: [minute: "* * * * * forged #"]"#,
        r#"cron.env_present: [value: "a\n* * * * * forged"]"#,
        r#"ssh_auth.present: [name: AAAA, user: root, comment: "a\nssh-rsa forged"]"#,
        r#"ssh_auth.present: [name: AAAA, user: root, options: ["ssh-rsa forgedAA"]]"#,
        r#"ssh_known_hosts.present: [enc: rsa, key: "AAAA\nforged ssh-rsa AAAA"]"#,
        r#"host.present: [ip: 192.0.2.1, comment: "a\n192.0.2.2 forged"]"#,
        r#"host.present: [ip: forged]"#,
        r#"host.only: [name: 192.0.2.1, hostnames: ["a\n192.0.2.2 forged"]]"#,
        r#"alias.present: [target: "a\nroot: forged"]"#,
        r#"sysctl.present: [value: "1\nforged = 1"]"#,
        r#"locale.system: [name: "$(forged)"]"#,
        r#"timezone.system: [name: ../../../etc/passwd]"#,
        r#"ini.options_present: [name: /etc/a.ini, sections: {a: {b: "c\nforged = 1"}}]"#,
    ];
    let sls: String = (states.iter().enumerate())
        .map(|(number, state)| format!("state{number}:\n  {state}\n"))
        .collect();
    let run = minion.apply(&sls)?;
    assert_eq!(
        run.stdout.matches("\"result\": false").count(),
        states.len(),
        "{}",
        run.stdout
    );
    minion.sh("if grep -rs forged /etc /root/.ssh /var/spool/cron | grep .; then exit 1; fi")?;
    Ok(())
}

fn a_crontab_keeps_its_other_lines() -> Result<()> {
    let minion = Minion::in_debian(&["cron"])?;
    let before =
        "# Lines below here are managed by Salt, do not edit\n\n1\t2\t*\t*\t*\ttabs\n# A note\n";
    minion.sh(&format!("printf '{before}' | crontab -"))?;
    let sls = "job:\n  cron.present: [minute: random, hour: '9:10', identifier: null]\nEMPTY: cron.env_present\n";
    minion.apply(sls)?.ok()?;
    minion.apply(sls)?.unchanged()?;
    let after = minion.sh("crontab -l")?.replace("EMPTY=\"\"\n", "");
    let added = after
        .strip_prefix(before)
        .expect("the old lines come first");
    let fields: Vec<_> = added.split_whitespace().collect();
    assert!(fields[0].parse::<u8>()? < 60);
    assert!(
        matches!(fields[1..], ["9" | "10", "*", "*", "*", "job"]),
        "{added}"
    );
    Ok(())
}

fn the_clock_and_aliases_converge() -> Result<()> {
    let minion = Minion::in_debian(&[])?;
    minion.sh(r"printf '1.5 7 0.0\n7\nLOCAL\n' >/etc/adjtime; rm -f /etc/localtime")?;
    minion.sh(r"printf 'team: ann,\n\tbob\nold: a,\n  b\nkept:   root\n' >/etc/aliases")?;
    let sls =
        "UTC: timezone.system\nold: alias.absent\nteam:\n  alias.present: [target: [ann, bob]]\n";
    minion.apply(sls)?.ok()?;
    minion.apply(sls)?.unchanged()?;
    assert_eq!(
        minion.sh("cat /etc/adjtime /etc/aliases")?,
        "1.5 7 0.0\n7\nUTC\nteam: ann,\n\tbob\nkept:   root\n"
    );
    Ok(())
}
