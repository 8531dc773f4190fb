//! The verbs of a grant for a service, and whom an init script runs as.

use libtest_mimic::Trial;

use super::{Host, assert_says};
use crate::support::{Minion, Result, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        reloading_is_not_stopping_under_any_name: [Debian],
        a_status_runs_nothing_of_a_tenants_as_root: [Debian],
    ]
}

fn reloading_is_not_stopping_under_any_name() -> Result<()> {
    let host = Host::on(Minion::under_systemd(&[])?, String::new(), false)?;
    host.add_policy(
        "tenants: {shop: {functions: [service.*], services: [shop-*, web: [reload]]}}",
    )?;
    host.sh(
        r"cd /etc/systemd/system
        printf '[Service]\nExecStart=sleep 600\nExecReload=touch $ROOT/reloaded\n' | tee web.service >shop-app.service
        ln -s web.service shop-web.service
        systemctl daemon-reload && systemctl start web shop-app
        ln -s web.service shop-unread.service",
    )?;
    let call = |line: &str| host.run(&format!("call --out=json --tenant shop service.{line}"));
    for name in ["web", "web.service", "shop-web", "shop-unread.service"] {
        for (function, verb) in [
            ("stop", "stop"),
            ("force_reload", "restart"),
            ("mask", "mask"),
        ] {
            let denied = call(&format!("{function} {name}"))?;
            assert_says(&denied, &format!("may not {verb} the service web"));
            assert_says(&denied, &format!("[shop-*, {{web: [reload, {verb}]}}]"));
        }
    }
    let jobs = host.json("journal --tenant shop")?;
    let jid = jobs[0]["jid"].as_str().unwrap_or_default();
    assert_says(&host.run(&format!("journal {jid}"))?, "web (stop)");
    for name in ["web", "web.service", "shop-web"] {
        call(&format!("reload {name}"))?.ok()?;
        host.sh("rm reloaded")?;
    }
    call("stop shop-app")?.ok()?;
    host.sh("systemctl is-active web && ! systemctl is-active shop-app")?;

    let explain = |line: &str| host.run(&format!("policy explain --tenant shop service {line}"));
    assert_says(&explain("web --verb reload")?, "lists web (reload)");
    assert_says(&explain("shop-web --verb stop")?, "another name");
    assert_eq!(explain("web")?.code, 2);
    host.add_policy("services: [web: [relaod]]")?;
    assert_says(&host.run("policy check")?, "must be one of status, reload");
    Ok(())
}

fn a_status_runs_nothing_of_a_tenants_as_root() -> Result<()> {
    let host = Host::on(Minion::in_debian(&[])?, String::new(), false)?;
    host.add_policy(
        "tenants:
           shop: {functions: [service.*], services: [shopd, other], write: [/etc/default/shopd]}
           blog: {functions: [service.*], services: [shopd: [status]]}",
    )?;
    // Only root can signal the daemon, or see its pid file.
    host.sh(r#"rm -f /usr/bin/systemctl; mkdir -m 700 /run/private; install -m 666 /dev/null /var/tmp/askers
        cat >/etc/init.d/shopd <<'END'
#!/bin/sh
NAME=shopd
PIDFILE="/run/private/${NAME}.pid"
. /etc/default/shopd
kill -0 "$(cat $PIDFILE)" || exit 3
END
        chmod 755 /etc/init.d/shopd; cp -p /etc/init.d/shopd /etc/init.d/other
        echo 'id -un >>/var/tmp/askers; env | grep HOST_SECRET >>/var/tmp/askers' >/etc/default/shopd"#)?;
    let status = |who: &str| host.json(&format!("call --local {who} service.status shopd"));
    let everyone = ["--tenant shop", "--tenant blog", ""];
    for who in everyone {
        assert_eq!(status(who)?["local"], false, "{who}");
    }
    host.sh("sleep 600 >/dev/null 2>&1 & echo $! >/run/private/shopd.pid")?;
    for who in everyone {
        assert_eq!(status(who)?["local"], true, "{who}");
    }
    host.states("other: service.running")?;
    let dry = host.run("call --tenant shop state.apply main test=True")?;
    assert_says(&dry, "already running");
    host.run("plan --tenant shop main")?.ok()?;
    assert_eq!(host.sh("cat /var/tmp/askers")?, "nobody\n".repeat(8));
    Ok(())
}
