#!/bin/sh
# A tenant's program gets nothing of the shell in which root starts its job.
entry "functions: [cmd.*], commands: ['*'], read: [/**]"
call="/opt/saltern/bin/saltern call -c $CONF --tenant app cmd.run shell=/bin/sh"

# The last is the folder that ls reads.
works cmd.run 'ls -x /proc/self/fd && echo end' shell=/bin/sh 7</etc/shadow
says ': 0 1 2 3 end'

script -qec "$call 'true </dev/tty'" /dev/null </dev/null >/tmp/said || true
says 'No such device or address'

# With arguments, it puts a key in a new session keyring and runs them. Without, it looks for that key.
cat >/srv/keys.py <<'END'
import ctypes, os, sys
add_key, keyctl = {"x86_64": (248, 250), "aarch64": (217, 219)}[os.uname().machine]
JOIN, SEARCH, SESSION = 1, 10, ctypes.c_long(-3)
syscall = ctypes.CDLL(None).syscall
if sys.argv[1:]:
    syscall(keyctl, JOIN, None)
    syscall(add_key, b"user", b"ticket", b"x", 1, SESSION)
    os.execvp(sys.argv[1], sys.argv[1:])
print("has the key" if syscall(keyctl, SEARCH, SESSION, b"user", b"ticket", 0) > 0 else "has no key")
END
python3 /srv/keys.py sh -c "$call 'python3 /srv/keys.py'" >/tmp/said
says 'has no key'

# It can have a terminal of its own.
entry "functions: [cmd.*], commands: ['*']"
works cmd.run "script -qec 'tty >/dev/tty' /dev/null" shell=/bin/sh
says /dev/pts/0
