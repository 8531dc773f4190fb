# Two states for one source, each with its own architecture and file, give two lines and do not undo each other.
cat /etc/apt/sources.list.d/case-* > lines
converged
grep -q arch=amd64 lines
grep -q arch=i386 lines
