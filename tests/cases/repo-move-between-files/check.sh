# A source that is to be in a named file is put there, although another file has it, so removing that file does not lose it.
cat /etc/apt/sources.list.d/case-* > lines || true
converged
grep -q a.invalid lines
