# A tar archive that is compressed with zstd is unpacked, given the options that Salt needs for it.
converged
cmp src/app/run opt/app/run
