# A zip member that is compressed with LZMA is unpacked.
converged
[ "$(cat opt/app/lib.txt)" = lib ]
