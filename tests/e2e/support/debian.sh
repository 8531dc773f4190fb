# Mounts a throwaway root, and stays as its first process until standard input closes.
#   debian.sh SCRATCH LAYERS [SOURCE TARGET ro|rw]...
# It runs in namespaces of its own, so its mounts and all that runs inside end with it.
set -eu
scratch=$1 layers=$2
shift 2
root=$scratch/root
# /proc is still the machine's, so this is the number that the tests know us by.
read -r pid _ </proc/self/stat

mkdir "$scratch/upper" "$scratch/work" "$root"
mount -t overlay overlay -o "lowerdir=$layers,upperdir=$scratch/upper,workdir=$scratch/work" "$root"
# Read-only, so that no state reaches the machine's kernel settings.
mount -t proc -o ro proc "$root/proc"
mount -t sysfs -o ro sysfs "$root/sys"
mount -t tmpfs tmpfs "$root/dev/shm"
mount -t devpts -o newinstance,ptmxmode=666 devpts "$root/dev/pts"
while [ $# -gt 0 ]; do
    if [ -d "$1" ]; then mkdir -p "$root$2"; else install -D /dev/null "$root$2"; fi
    mount --bind -o "$3" "$1" "$root$2"
    shift 3
done
hostname web01
# bash reaps the orphans that a first process inherits.
exec chroot "$root" bash -c "echo $pid; read -r _"
