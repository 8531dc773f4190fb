# An archive that lists a file twice, which GNU tar stores as a hard link to itself, is unpacked.
converged
cmp src/app/bin/run opt/app/bin/run
