# A sparse file in a pax archive, as bsdtar writes by default, comes out under its own name with its own bytes.
converged
diff -r src/app opt/app
