#!/bin/sh
# Installs Saltern and the files that a provisioner staged. It stands in for salt-bootstrap.
# salt-cloud renders it as Jinja, so nothing in it may look like a tag.
set -eu

usage() {
    cat <<'USAGE'
usage: bootstrap-saltern.sh [FLAGS] [stable]

  -u PACKAGE  the .deb, .rpm or .tar.gz to install: a path or a URL [$SALTERN_PACKAGE]
  -z SHA256   its checksum, which an http:// URL must have [$SALTERN_SHA256]
  -e          run the highstate at the end

As in salt-bootstrap:
  -c DIR      install the minion, minion_id, grains, minion.pem and minion.pub in DIR
  -F          replace files that exist, and keep a backup
  -K          leave the staged files in DIR
  -C          only configure: install no package
  -i ID       the minion's ID
  -A HOST     the master's address
  -j JSON     the minion's config
  -X, -N      don't start the minion's daemon
  -D          show each command
  -P -d -n -q -r and -x PYTHON are accepted, since they ask for nothing that this script does.
USAGE
}
fail() {
    echo "error: $*" >&2
    exit 1
}
is_there() { [ -e "$1" ] || [ -L "$1" ]; }

package=${SALTERN_PACKAGE:-} sha256=${SALTERN_SHA256:-}
staged='' force='' keep='' id='' master='' config='' apply='' install=yes start=yes
while getopts ':hu:z:ec:FKCi:A:j:XNDPdnqrx:MSWLk:J:' flag; do
    case $flag in
    h) usage && exit ;;
    u) package=$OPTARG ;;
    z) sha256=$OPTARG ;;
    e) apply=yes ;;
    c) staged=$OPTARG ;;
    F) force=yes ;;
    K) keep=yes ;;
    C) install= ;;
    i) id=$OPTARG ;;
    A) master=$OPTARG ;;
    j) config=$OPTARG ;;
    X | N) start= ;;
    D) set -x ;;
    P | d | n | q | r | x) ;;
    M | S | W | L | k | J) fail "-$flag sets up a master, and Saltern is only a minion. Use salt-bootstrap for it" ;;
    :) fail "-$OPTARG needs a value" ;;
    *) fail "-$OPTARG is not supported. See -h" ;;
    esac
done
shift $((OPTIND - 1))
case $* in
'' | stable) ;;
'stable -'*) fail "flags go before the word stable" ;;
*.deb* | *.rpm* | *.tar.gz*) fail "a package goes after -u" ;;
*) fail "'$*' chooses a release of Salt. Choose Saltern's with -u PACKAGE" ;;
esac
case $master in *[!A-Za-z0-9._:-]*) fail "-A takes a host name or an address" ;; esac
[ -z "$staged" ] || [ -d "$staged" ] || fail "$staged is not a folder"
[ -z "$staged" ] || staged=$(realpath -- "$staged")
for own in /etc/salt /etc/salt/pki/minion "${SALT_CONFIG_DIR:-/etc/salt}"; do
    [ "$staged" != "$(realpath -m -- "$own")" ] || fail "-c names where the files were staged, not where they go. Leave it out to keep those in $own"
done
[ "$(id -u)" = 0 ] || fail "only root can install Saltern, so nothing was changed. Run this through sudo"

PATH=$PATH:/usr/local/bin
work=$(mktemp -d)
written=''
# What -i and -j wrote leaves the staging folder, and what they displaced goes back.
clean_up() {
    for name in $written; do
        rm -f "$staged/$name"
        if is_there "$work/$name.aside"; then mv -T "$work/$name.aside" "$staged/$name"; fi
    done
    rm -rf "$work"
}
trap clean_up EXIT
trap 'exit 1' HUP INT TERM

download() {
    if command -v curl >/dev/null; then
        curl --fail --silent --show-error --location --proto-redir =https --output "$2" "$1"
    elif command -v wget >/dev/null; then
        wget --no-verbose --output-document "$2" "$1"
    else
        fail "downloading $1 needs curl or wget"
    fi
}

install_package() {
    file=$work/$(basename "${package%%\?*}")
    case $package in
    http://*) [ "$sha256" ] || fail "anyone on the way could change $package. Pass -z SHA256, or use https" ;;
    esac
    case $package in
    http://* | https://*) download "$package" "$file" ;;
    *) cp -- "$package" "$file" ;;
    esac
    found=$(sha256sum <"$file" | cut -d ' ' -f 1)
    [ "$(echo "${sha256:-$found}" | tr A-F a-f)" = "$found" ] || fail "$package has the checksum $found, not $sha256"
    case $file in
    *.deb)
        name=$(dpkg-deb --field "$file" Package) || fail "$package is not a Debian package that can be installed here"
        # shellcheck disable=SC2016 # dpkg-query expands these.
        have=$(dpkg-query --show --showformat '${db:Status-Status} ${Version}' "$name" 2>/dev/null || true)
        [ "$have" != "installed $(dpkg-deb --field "$file" Version)" ] || return 0
        set -- env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300
        # A new machine may have no package lists yet, or stale ones.
        "$@" install "$file" || { "$@" update && "$@" install "$file"; }
        ;;
    *.rpm)
        command -v dnf >/dev/null || fail "installing $package needs dnf. Use the .deb or the .tar.gz"
        dnf --assumeyes --quiet install "$file"
        ;;
    *.tar.gz) tar -C /usr/local --strip-components 1 --no-overwrite-dir -xzf "$file" ;;
    *) fail "$package is not a .deb, an .rpm or a .tar.gz" ;;
    esac
}

# stage NAME TEXT. Others may write to the folder, so the file must be a new one.
stage() {
    if is_there "$staged/$1"; then
        [ ! -d "$staged/$1" ] || fail "$staged/$1 is a folder"
        echo "warning: $staged/$1 is not used, since a flag takes its place" >&2
        mv -T "$staged/$1" "$work/$1.aside"
    fi
    written="$written $1"
    (umask 077 && set -C && printf '%s\n' "$2" >"$staged/$1")
}

# unstage FILE... One that is itself the installed file, as in a pki_dir elsewhere, stays.
unstage() {
    rm -f "$work"/*.aside
    for file; do
        while read -r _ _ installed; do
            [ "$(realpath -m -- "$installed")" != "$file" ] || continue 2
        done <"$work/report"
        rm -f "$file"
    done
}

configure() {
    staged=${staged:-$(mktemp -d -p "$work")}
    [ -z "$id" ] || stage minion_id "$id"
    [ -z "$config" ] || stage minion "$config"
    set --
    for name in minion minion_id grains minion.pem minion.pub; do
        if is_there "$staged/$name"; then set -- "$@" "$staged/$name"; fi
    done
    if [ $# -gt 0 ]; then
        saltern provision --from "$staged" ${force:+--force} >"$work/report"
        cat "$work/report"
        [ "$keep" ] || unstage "$@"
    else
        echo "No minion, minion_id, grains, minion.pem or minion.pub is staged, so the config and the keys stay as they are."
    fi
    if [ "$master" ]; then
        mkdir -p /etc/salt/minion.d
        (umask 077 && echo "master: '$master'" >/etc/salt/minion.d/99-master-address.conf)
    fi
}

if [ "$install" ] && [ "$package" ]; then install_package; fi
command -v saltern >/dev/null || fail "Saltern is not installed. Name its package with -u PATH or -u URL"
command -v saltern-links >/dev/null || fail "this Saltern did not come from a package. Name one with -u, or run 'saltern provision'"
# Provisioners run salt-call, which must not turn out to be another program.
saltern-links add
configure

if [ "$start" ] && [ -d /run/systemd/system ]; then
    systemctl daemon-reload
    systemctl enable --quiet saltern-minion
    systemctl restart saltern-minion
elif [ "$start" ]; then
    echo "systemd is not running, so the minion's daemon was not started."
fi
[ -z "$apply" ] || saltern call --retcode-passthrough state.highstate
