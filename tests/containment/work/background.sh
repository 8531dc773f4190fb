#!/bin/sh
# A program in the background has its /tmp for as long as it runs, and no longer.
entry "functions: [cmd.*], commands: ['*'], write: [/home/app/**], background: true"
server='until test -e go; do sleep 0.05; done; touch /tmp/a && mktemp && touch served'
is_tidy() { timeout 20 sh -c 'while ls -d /tmp/saltern-private-*; do sleep 0.05; done' >/dev/null 2>&1; }
serves() {
    touch /home/app/go
    is_tidy
    rm /home/app/go /home/app/served
}

works cmd.run "($server) >/dev/null 2>&1 &" shell=/bin/sh runas=app
serves
works cmd.run "$server" shell=/bin/sh bg=True
serves
works cmd.run id bg=True
works cmd.run id
is_tidy
