# shellcheck shell=sh
# Under systemd, the old site is served after a config that nginx refuses, or that fails the health check.
sls main <<'END'
site:
  file.managed:
    - name: /etc/nginx/sites-available/default
    - contents: 'server { listen 127.0.0.1:80; {{ pillar.body }}; }'
nginx: {service.running: [watch: [site]]}
health: {cmd.run: [name: '{{ pillar.get("health", "curl -fsS http://127.0.0.1/") }}']}
END
# Each deployment uses up the starts that systemd allows, as a service with `Restart=` would.
mkdir /run/systemd/system/nginx.service.d
printf '[Unit]\nStartLimitBurst=1\nStartLimitIntervalSec=1h\n' >/run/systemd/system/nginx.service.d/limit.conf
systemctl daemon-reload
deploy() { code=$1; shift; systemctl reset-failed nginx; run "$code" state.apply main atomic=True pillar="{$*}"; }
serves() { test "$(curl -fsS http://127.0.0.1/)" = "$1"; }

deploy 0 body: return 200 old; serves old
deploy 2 body: nonsense; serves old; grep rollback_nginx ../out
deploy 2 body: return 500 new; serves old

# shellcheck disable=SC2016
killer='health: kill -KILL $PPID'
deploy 137 "body: return 500 new, $killer"; not serves old
run 0 state.single test.nop next; serves old

# Killed while nginx is down: its failed start ends the job.
printf '[Service]\nExecStopPost=-/bin/sh %s/end-job\n' "$PWD" >/run/systemd/system/nginx.service.d/kill.conf
# shellcheck disable=SC2016
echo 'test "$SERVICE_RESULT" = success || systemctl kill --signal=KILL deploy' >end-job
systemctl daemon-reload; systemctl reset-failed nginx
not systemd-run --wait --unit=deploy "$SALTERN" call --local -c "$CONF" state.apply main atomic=True pillar='{body: nonsense}'
not serves old; not settled
systemd-run --unit=minion "$SALTERN" minion -c "$CONF"
soon settled; serves old
