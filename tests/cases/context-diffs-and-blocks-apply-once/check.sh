# A context diff is applied, and so is a file.line of several lines. Neither is applied twice.
converged
diff -r old new
printf '%s\n' first a b c d last | cmp - lines
