# What the scripts here share. They run in a throwaway root that has only a loopback, so the examples' hosts are itself.
hostname web01
echo '127.0.0.1 web01 salt salt.example.org packages.example.org' >>/etc/hosts

eventually() {
    # Only reached when something is wrong, so it can suit the busiest machine.
    deadline=$(($(date +%s) + 300))
    while [ "$(date +%s)" -lt $deadline ]; do
        if "$@"; then return; fi
        sleep 0.5
    done
    journalctl --no-pager --lines 50
    return 1
}

# Serves this folder as https://packages.example.org.
serve_packages() {
    certificate=/usr/local/share/ca-certificates/packages.crt
    openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=packages.example.org -keyout /root/tls.key -out $certificate
    update-ca-certificates
    systemd-run --same-dir openssl s_server -quiet -WWW -accept 127.0.0.1:443 -key /root/tls.key -cert $certificate
    eventually curl -fso /dev/null https://packages.example.org/bootstrap-saltern.sh
}

# start_master OPTION...: a real master, whose config is in /etc/master.
start_master() {
    mkdir /etc/master
    printf '%s\n' 'root_dir: /srv/master' 'interface: 127.0.0.1' 'worker_threads: 3' "$@" >/etc/master/master
    systemd-run "$SALT/salt-master" -c /etc/master
    eventually test -S /srv/master/var/run/salt/master/master_event_pull.ipc
}

# answers_the_master ID: and it is Saltern that answers.
answers_the_master() {
    "$SALT/salt" -c /etc/master --out=txt "$1" grains.get salternversion | grep "^$1: [0-9]"
}

# Lets root log in as the user `login`, who has sudo, with the key /root/key.
allow_login() {
    useradd --create-home --password '*' --shell /bin/bash login
    echo 'login ALL=NOPASSWD: ALL' >/etc/sudoers.d/login
    ssh-keygen -q -t ed25519 -N '' -f /root/key
    install -D -m 644 /root/key.pub /home/login/.ssh/authorized_keys
    systemctl start ssh
}
