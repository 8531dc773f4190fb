# Starts Saltern on a target, and first receives it if it is not there. It runs as the job's user.
#
# The controller sets these: $digests, of the binaries that it holds; $thin_dir, which may be empty; and
# $nonce, which begins each of its commands, so that nothing else on standard input can pass for one.
# shellcheck shell=dash disable=SC2154

# Makes the folder $1, and sets $folder to its real path, if only this user and root can change that.
claim() {
    [ -d "$1" ] || (umask 077 && LC_ALL=C mkdir -p "$1") || return
    here=$PWD
    cd -P "$1" || return
    folder=$PWD
    cd "$here" 2>/dev/null || cd / || return
    if [ "${folder##*/}" != "${1##*/}" ] || [ ! -O "$folder" ]; then
        echo "$1 is a link, or another user's"
        return 1
    fi
    set --
    path=$folder
    while [ -n "$path" ]; do
        set -- "$path" "$@"
        path=${path%/*}
    done
    # shellcheck disable=SC2012
    LC_ALL=C ls -ldn / "$@" | for path in / "$@"; do
        read -r mode _ owner _ || exit
        case $mode in
        d????-??-?*) true ;;
        d????????[tT]*) [ "$path" != "$folder" ] ;;
        *) false ;;
        esac && { [ "$owner" = 0 ] || [ -O "$path" ]; } && continue
        echo "another user can write to $path"
        exit 1
    done
}

# Runs the binary in the folder $1, with the libraries that were sent for it.
saltern() (
    [ ! -d "$1/lib" ] || export LD_LIBRARY_PATH="$1/lib"
    exec "$1/saltern" ssh-target ${2:+"$2"}
)

# Does the job with the binary whose digest is $1. It returns only if that fails.
start() {
    saltern "$folder/$1" && exit
    say ended with code "$?"
}

# Receives $3 bytes, and has the command $1 make the file $2 of them.
receive() (
    export LC_ALL=C
    umask 077
    file=$new/$2
    mkdir -p "${file%/*}" && head -c "$3" | $1 >"$file" && chmod 700 "$file"
)

# A bash that takes itself for sshd's first shell reads ~/.bashrc, whose output would be that of each command.
export SHLVL=2

if [ -n "$thin_dir" ]; then
    claim "$thin_dir/saltern-ssh"
else
    if [ -O / ]; then
        claim /var/cache/saltern-ssh
    else
        [ -O "$HOME" ] && claim "$HOME/.cache/saltern-ssh"
    fi || claim "/var/tmp/saltern-ssh-$(id -u)"
fi || {
    say homeless
    exit 1
}

for digest in $digests; do
    if [ -x "$folder/$digest/saltern" ]; then
        start "$digest"
        break
    fi
done

new=$folder/new-$nonce
trap 'rm -rf "$new"' EXIT
trap 'exit 1' HUP PIPE TERM
say lacking "$(uname -s)" "$(uname -m)" "$(getconf GNU_LIBC_VERSION 2>/dev/null)"
while read -r word verb name size && [ "$word" = "$nonce" ]; do
    case $verb in
    find) [ -e "$name" ] || command -v "$name" >/dev/null ;;
    unpack) receive 'gzip -dc' "$name" "$size" || break ;;
    copy) receive cat "$name" "$size" || break ;;
    install) saltern "$new" "--install=$name" && start "$name" && continue ;;
    esac
    say status "$?"
done
say broken
