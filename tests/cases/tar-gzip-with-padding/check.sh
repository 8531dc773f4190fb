# A gzip stream that is padded with zeros to a whole block is not a damaged archive.
converged
cmp src/app/run opt/app/run
