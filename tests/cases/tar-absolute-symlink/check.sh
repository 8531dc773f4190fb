# An archive may hold a symbolic link to an absolute path, if nothing is unpacked through it.
converged
[ "$(readlink opt/app/etc/localtime)" = /usr/share/zoneinfo/UTC ]
cmp src/app/run opt/app/run
