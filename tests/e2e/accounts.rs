//! Users, groups and services, on systems that are not as Debian ships.

use libtest_mimic::Trial;
use serde_json::json;

use crate::support::{Minion, Result, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        the_names_of_a_directory_work: [Debian],
        passwords_are_set_with_the_tools_of_other_systems: [Debian],
        whether_a_unit_is_enabled_is_read_from_the_disk: [Debian],
        init_scripts_run_where_systemd_is_not_booted: [Debian],
    ]
}

fn converge(minion: &Minion, sls: &str) -> Result<()> {
    minion.apply(sls)?.ok()?;
    minion.apply(sls)?.unchanged()
}

fn the_names_of_a_directory_work() -> Result<()> {
    let minion = Minion::in_debian(&["libnss-extrausers"])?;
    minion.sh(r"useradd ann; groupadd ops
        echo 'domain users:x:5000:ann' >>/etc/group
        { printf big:x:7000: && seq -s, -f first.last%g@corp.example.invalid 30000; } >>/etc/group
        echo '100234:x:6000:6000::/:/bin/sh' >/var/lib/extrausers/passwd
        sed -i '/^passwd:/s/$/ extrausers/' /etc/nsswitch.conf")?;
    converge(
        &minion,
        "ann: {user.present: [groups: [ops], remove_groups: false, createhome: false, local: true]}
/shared: {file.managed: [user: '100234', group: big, contents: x]}
'100234': {user.absent: [local: true]}
in-group: {cmd.run: [name: 'id -g >/gid', group: big, creates: /gid]}",
    )?;
    assert_eq!(
        minion.sh("id -G ann | wc -w; stat -c %u:%g /shared; cat /gid")?,
        "3\n6000:7000\n7000\n"
    );
    let twin = minion.apply("twin: {user.present: [name: '100234', local: true]}")?;
    let comment = twin.state("twin")?["comment"].to_string();
    assert!(comment.contains("comes from a directory"), "{twin}");
    Ok(())
}

/// Red Hat's `useradd` writes `!!`, and a recent `chpasswd` takes only hashes. Wrappers stand in for them.
fn passwords_are_set_with_the_tools_of_other_systems() -> Result<()> {
    let minion = Minion::in_debian(&[])?;
    minion.sh(
        r#"mv /usr/sbin/useradd /usr/sbin/chpasswd /opt
        printf '#!/bin/sh\nexec /opt/useradd -p "!!" "$@"\n' | install /dev/stdin /usr/sbin/useradd
        printf '#!/bin/sh\nline=$(grep ":[$]") && echo "$line" | /opt/chpasswd "$@"\n' | install /dev/stdin /usr/sbin/chpasswd
        useradd -m old; useradd -m barred; usermod -p '$6$a$b' barred"#,
    )?;
    converge(
        &minion,
        "first: {user.present: [names: [new, old], password: $6$salt$abc, enforce_password: false]}
barred: {user.present: [password: '!!']}",
    )?;
    assert_eq!(
        minion.sh("tail -3 /etc/shadow | cut -d: -f1,2")?,
        "old:$6$salt$abc\nbarred:!!\nnew:$6$salt$abc\n"
    );
    Ok(())
}

fn whether_a_unit_is_enabled_is_read_from_the_disk() -> Result<()> {
    let minion = Minion::under_systemd(&[])?;
    minion.sh(
        r"for unit in app worker@; do
            printf '[Service]\nExecStart=/bin/sleep 999\n[Install]\nWantedBy=multi-user.target\n' >/usr/lib/systemd/system/$unit.service
        done",
    )?;
    let sls = "app: {service.running: [enable: true]}\nworker@: service.masked";
    assert_eq!(
        *minion.call(&["service.available", "worker@"])?.ok()?,
        json!(true)
    );
    converge(&minion, sls)?;
    minion.sh("rm /etc/systemd/system/multi-user.target.wants/app.service")?;
    converge(&minion, sls)?;
    assert_eq!(
        minion.sh("systemctl is-enabled app; readlink /etc/systemd/system/worker@.service")?,
        "enabled\n/dev/null\n"
    );
    Ok(())
}

fn init_scripts_run_where_systemd_is_not_booted() -> Result<()> {
    let minion = Minion::in_debian(&[])?;
    minion.sh(r"command -v systemctl
        printf '%s\n' '#!/bin/sh' 'case $1 in status) test -s /ran ;; *) echo $1 >>/ran ;; esac' |
            install /dev/stdin /etc/init.d/app")?;
    minion.call(&["service.start", "app"])?.ok()?;
    assert_eq!(*minion.call(&["service.status", "app"])?.ok()?, json!(true));
    let sls = "conf: test.succeed_with_changes\napp: {service.running: [watch: [conf]]}";
    minion.apply(sls)?.ok()?;
    assert_eq!(minion.sh("cat /ran")?, "start\nrestart\n");
    Ok(())
}
