//! Nothing but a plan's copy of the files changes, and each result that rests on a prediction says so.

use std::io::ErrorKind::WouldBlock;
use std::net::{TcpListener, UdpSocket};
use std::os::unix::net::UnixListener;

use libtest_mimic::Trial;
use serde_json::json;

use super::{assert_exact, assert_predicted, plan, result};
use crate::support::{Minion, Result, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        packages_accounts_commands_and_mounts_are_predicted: [Debian],
        programs_and_requests_reach_nobody: [Debian],
        services_are_predicted: [Debian],
        what_takes_no_overlay_is_predicted: [Debian],
    ]
}

fn packages_accounts_commands_and_mounts_are_predicted() -> Result<()> {
    let minion = Minion::in_debian(&["cron"])?;
    let sls = "
        table: {cron.present: [name: /bin/true, minute: 5]}
        shop: {user.present: [home: /home/shop, password: '$6$salt$hash']}
        unrelated: {file.managed: [name: /srv/unrelated, contents: a]}
        owned: {file.managed: [name: /home/shop/notes, contents: a, user: shop]}
        hello: {pkg.installed: [refresh: False]}
        again: {pkg.installed: [name: hello, refresh: False]}
        beside: {file.managed: [name: /usr/share/doc/hello/notes, contents: a]}
        edit: {file.append: [name: /srv/unrelated, text: b]}
        command: {cmd.run: [name: touch /srv/command, onchanges: [owned], check_cmd: test -e /srv/command]}
        made: {file.replace: [name: /srv/command, pattern: a, repl: b]}
        reaction: {cmd.wait: [name: touch /srv/reaction, watch: [hello]]}
        rescue: {cmd.run: [name: touch /srv/rescue, onfail: [command]]}
        function: {module.run: [cmd.run: [touch /srv/function]]}
        /srv/disk: {mount.mounted: [device: tmpfs, fstype: tmpfs, mkmnt: True, persist: False]}
        ";
    let machine = "find / -xdev ! -path '/tmp*' -printf '%p %C@\\n'; cat /proc/mounts";
    let before = minion.sh(machine)?;
    let review = plan(&minion, sls)?;
    assert_eq!(review.code, 2, "{review}");
    assert!(minion.sh(machine)? == before, "the plan changed the root");

    assert_exact(&review, "table");
    assert_exact(&review, "unrelated");
    for (id, words) in [
        ("shop", "does not add the user shop"),
        ("owned", "predicted for shop"),
        ("hello", "does not install the package hello"),
        ("again", "predicted for hello"),
        ("beside", "predicted for hello"),
        ("edit", "predicted for hello"),
        ("command", "does not run touch /srv/command"),
        ("made", "predicted for command"),
        ("reaction", "does not run touch /srv/reaction"),
        ("rescue", "predicted for command"),
        ("function", "does not run touch /srv/function"),
        ("/srv/disk", "does not mount"),
    ] {
        assert_predicted(&review, id, words);
    }
    assert_eq!(review.value["undecided"], json!(["beside", "made"]));

    let real = minion.call(&["state.apply", "main"])?;
    real.ok()?;
    for id in ["table", "shop", "owned", "hello", "again", "edit", "rescue"] {
        assert_eq!(
            result(&review, id)["changes"],
            real.state(id)?["changes"],
            "{id}"
        );
    }
    Ok(())
}

fn programs_and_requests_reach_nobody() -> Result<()> {
    let minion = Minion::in_debian(&[])?;
    let (tcp, udp) = (
        TcpListener::bind("127.0.0.1:0")?,
        UdpSocket::bind("127.0.0.1:0")?,
    );
    let unix = UnixListener::bind(minion.root().join("socket"))?;
    let (tcp_port, udp_port) = (tcp.local_addr()?.port(), udp.local_addr()?.port());
    minion.sh("ln -s /bin/true /usr/local/sbin/lsmod")?;
    // The device is another /dev/null.
    let pid = minion.sh("mknod /dev/disk c 1 3; setsid sleep 600 >/dev/null 2>&1 & echo $!")?;
    let pid = pid.trim();
    let to_socket = "perl -MIO::Socket::UNIX -e 'IO::Socket::UNIX->new(Peer => shift) or exit 1'";
    let guard = |(id, command): (&str, String)| {
        format!(
            "{id}: {{test.succeed_with_changes: [onlyif: {}]}}\n",
            json!(command)
        )
    };
    let guards = [
        (
            "file",
            "echo a >/srv/written && su daemon -s /bin/sh -c 'grep a /srv/written'".into(),
        ),
        ("alive", format!("kill -0 {pid} && ! timeout 0.01 sleep 9")),
        ("daemon", "setsid sleep 601 >/dev/null 2>&1 &".into()),
        (
            "tcp",
            format!("bash -c 'echo >/dev/tcp/127.0.0.1/{tcp_port}'"),
        ),
        (
            "udp",
            format!("bash -c 'echo >/dev/udp/127.0.0.1/{udp_port}'"),
        ),
        ("unix", format!("{to_socket} {{{{ pillar.root }}}}/socket")),
        ("kill", format!("kill {pid}")),
        ("device", "echo >/dev/disk".into()),
        ("mount", "mount -t tmpfs tmpfs /mnt".into()),
        ("name", "hostname planned".into()),
    ];
    let states = format!(
        "template: {{test.nop: [name: '{{{{ salt.cmd.run('cat /etc/debian_version') }}}}']}}\n\
         post: {{http.query: [name: 'http://127.0.0.1:{tcp_port}', method: POST, status: 200]}}\n\
         signal: {{module.run: [ps.kill_pid: [{pid}]]}}\n\
         kernel: {{module.run: [kmod.load: [no_such_module]]}}\n\
         background: {{cmd.run: [name: touch /srv/background, bg: True]}}\n\
         wait: {{loop.until_no_eval: [name: test.false, expected: True, timeout: 600]}}\n"
    );
    let review = plan(&minion, &(String::from_iter(guards.map(guard)) + &states))?;

    let has_run = |id| result(&review, id)["changes"] != json!({});
    for id in ["file", "alive", "daemon"] {
        assert!(has_run(id), "{id}: {review}");
        assert_exact(&review, id);
    }
    for id in ["tcp", "udp", "unix", "kill", "device", "mount", "name"] {
        assert!(!has_run(id), "{id}: {review}");
    }
    let version = minion.sh("cat /etc/debian_version")?;
    assert_eq!(result(&review, "template")["name"], version.trim());
    for (id, words) in [
        ("tcp", &*format!("connect to 127.0.0.1:{tcp_port}")),
        ("udp", &*format!("connect to 127.0.0.1:{udp_port}")),
        ("unix", "/socket"),
        ("kill", &*format!("signal process {pid}")),
        ("post", "does not send to http://127.0.0.1"),
        ("signal", "does not signal"),
        ("kernel", "no_such_module"),
        ("background", "does not run in the background"),
        ("wait", "does not wait"),
    ] {
        assert_predicted(&review, id, words);
    }

    tcp.set_nonblocking(true)?;
    udp.set_nonblocking(true)?;
    unix.set_nonblocking(true)?;
    assert_eq!(tcp.accept().unwrap_err().kind(), WouldBlock);
    assert_eq!(udp.recv(&mut [0]).unwrap_err().kind(), WouldBlock);
    assert_eq!(unix.accept().unwrap_err().kind(), WouldBlock);
    let left = minion.sh(
        "ls /srv; hostname; cat /proc/[0-9]*/cmdline | tr '\\0' ' ' | grep -o 'sleep 60[01] '",
    )?;
    assert_eq!(left, "web01\nsleep 600 \n");
    Ok(())
}

fn services_are_predicted() -> Result<()> {
    let minion = Minion::under_systemd(&[])?;
    let unit = "[Service]\\nExecStart=/bin/sleep 600\\n[Install]\\nWantedBy=multi-user.target\\n";
    minion.sh(&format!(
        "cd /etc/systemd/system; printf '{unit}' | tee busy.service >idle.service; systemctl start busy"
    ))?;
    let services =
        "systemctl show busy idle new -p MainPID,LoadState,UnitFileState; ls -R /etc/systemd";
    let before = minion.sh(services)?;
    let review = plan(
        &minion,
        &format!(
            r#"
            steady: {{service.running: [name: busy]}}
            config: {{file.managed: [name: /run/busy.conf, contents: a]}}
            unit: {{file.managed: [name: /etc/systemd/system/new.service, contents: "{unit}"]}}
            busy: {{service.running: [watch: [config]]}}
            idle: {{service.enabled: []}}
            new: {{service.running: []}}
            stop: {{test.succeed_with_changes: [onlyif: systemctl stop busy]}}
            "#
        ),
    )?;
    assert_eq!(minion.sh(services)?, before);
    minion.sh("test ! -e /run/busy.conf")?;
    assert_eq!(result(&review, "steady")["changes"], json!({}));
    assert_exact(&review, "steady");
    assert_predicted(&review, "busy", "does not restart the service busy");
    assert_predicted(&review, "idle", "does not enable the service idle");
    assert_predicted(&review, "new", "does not start the service new");
    assert_predicted(&review, "stop", "tried to connect to /run/");
    Ok(())
}

fn what_takes_no_overlay_is_predicted() -> Result<()> {
    let minion = Minion::in_debian(&[])?;
    // The root is an overlay, so this is one on another, and Linux stacks no third.
    minion.sh("mkdir upper work /srv/deep /srv/queues; echo old >/opt/file
         mount -t overlay overlay -o lowerdir=/opt,upperdir=$PWD/upper,workdir=$PWD/work /srv/deep
         mount -t mqueue mqueue /srv/queues")?;
    let review = plan(
        &minion,
        "
        read: {file.copy: [name: /srv/copy, source: /srv/deep/file]}
        condition: {test.succeed_with_changes: [onlyif: touch /srv/deep/touched]}
        deep: {file.managed: [name: /srv/deep/file, contents: new]}
        kernel: {file.touch: [name: /srv/queues/new]}
        ",
    )?;
    assert_eq!(
        minion.sh("ls upper /srv/queues")?,
        "/srv/queues:\n\nupper:\n"
    );
    assert_exact(&review, "read");
    assert_eq!(result(&review, "condition")["changes"], json!({}));
    assert_predicted(&review, "deep", "does not write /srv/deep/file");
    assert!(
        result(&review, "deep")["changes"]["diff"]
            .to_string()
            .contains("+new")
    );
    assert_predicted(&review, "kernel", "does not write /srv/queues/new");
    Ok(())
}
