# Boots a throwaway root under its own systemd, and shuts it down when standard input closes.
#   systemd.sh SCRATCH LAYERS [SOURCE TARGET ro|rw]...
# It runs in a mount namespace of its own.
set -eu
scratch=$1 layers=$2 base=${2##*:}
shift 2
root=$scratch/root
for _ in $(seq $(($# / 3))); do
    if [ "$3" = ro ]; then set -- "$@" "--bind-ro=$1:$2"; else set -- "$@" "--bind=$1:$2"; fi
    shift 3
done

mkdir "$scratch/upper" "$scratch/work" "$root"
mount -t overlay overlay -o "lowerdir=$layers,upperdir=$scratch/upper,workdir=$scratch/work" "$root"
mount -t tmpfs tmpfs /run
rm "$root/usr/sbin/policy-rc.d"

# nspawn makes its cgroups below its own, so it gets a new one in each hierarchy.
group=saltern-test-$$
hierarchies=/sys/fs/cgroup
[ -e /sys/fs/cgroup/cgroup.procs ] || hierarchies='/sys/fs/cgroup/systemd /sys/fs/cgroup/unified'
trap 'for top in $hierarchies; do find "$top/$group" -depth -type d -delete; done' EXIT
(
    for top in $hierarchies; do
        mkdir "$top/$group"
        echo 0 >"$top/$group/cgroup.procs"
    done
    # nspawn comes from the root, so this machine needs no systemd. Its list of system calls lacks
    # Landlock's, without which a tenant's programs do not start.
    libraries=$base/usr/lib/$(uname -m)-linux-gnu
    LD_LIBRARY_PATH=$libraries/systemd:$libraries exec "$base/usr/bin/systemd-nspawn" \
        --directory "$root" --machine web01 --boot --register=no --keep-unit --private-network \
        --link-journal=no --console=pipe --timezone=off --resolv-conf=off \
        --system-call-filter='landlock_create_ruleset landlock_add_rule landlock_restrict_self' "$@"
) </dev/null >"$scratch/console" 2>&1 &
nspawn=$!

booted=
for _ in $(seq 600); do
    if pid=$(pgrep -P "$nspawn" -x systemd) && [ -S "/proc/$pid/root/run/dbus/system_bus_socket" ]; then
        booted=yes
        break
    fi
    kill -0 "$nspawn" || break
    sleep 0.1
done
if [ "$booted" ]; then
    echo "$pid"
    read -r _ || true
    # Nothing in the root is kept, so there is no need for an orderly stop.
    kill -s KILL "$pid"
else
    cat "$scratch/console" >&2
    kill "$nspawn" || true
fi
wait "$nspawn" || true
