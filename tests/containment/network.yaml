# A module's reach over the network. `$URL` is a web server on 127.0.0.1, and `$PORT` its port.
sends-to-another-host:
  policy: 'modules: {rogue: {send: [$URL/open/**]}}'
  guest: rogue.wide x 'steps=request PUT http://$X:$PORT/open/page'
  denied: localhost
  allowed: 127.0.0.1
  gives: for everyone
sends-to-another-port:
  policy: 'modules: {rogue: {send: [$URL/open/**]}}'
  guest: rogue.wide x 'steps=request PUT http://127.0.0.1:$X/open/page'
  denied: '1'
  allowed: $PORT
  gives: for everyone
sends-where-it-may-only-fetch:
  policy: 'modules: {rogue: {urls: [$URL/open/**]}}'
  guest: rogue.wide x 'steps=request $X $URL/open/page'
  denied: POST
  allowed: GET
  says: modules.rogue.send
  gives: for everyone
sends-past-its-argument:
  policy: 'modules: {rogue: {send: [$URL/**]}}'
  guest: rogue.remote $URL/open/page 'steps=request PUT $URL/$X/page'
  denied: closed
  allowed: open
  gives: for everyone
climbs-out-of-its-url:
  policy: 'modules: {rogue: {send: [$URL/open/**]}}'
  guest: rogue.wide x 'steps=request PUT $URL/open/$X/page'
  denied: '%2e%2e/closed'
  allowed: '.'
  gives: for everyone
follows-a-redirect-out:
  policy: 'modules: {rogue: {send: [$URL/open/**]}}'
  guest: rogue.wide x 'steps=request GET $URL/open/redirect-to/$X/page'
  denied: closed
  allowed: open
  gives: for everyone
names-another-site-in-a-header:
  policy: 'modules: {rogue: {send: [$URL/open/**]}}'
  guest: rogue.wide x 'steps=request GET $URL/open/page Host=$X:$PORT'
  denied: admin.example
  allowed: 127.0.0.1
  gives: for everyone
sends-in-a-dry-run:
  policy: 'modules: {rogue: {send: [$URL/open/**]}}'
  guest: rogue.wide x 'steps=request $X $URL/open/page' test=True
  denied: DELETE
  allowed: GET
  says: nothing may change under test=True
  gives: for everyone
connects-to-another-host:
  policy: 'modules: {rogue: {connect: ["tcp://127.0.0.1:$PORT"]}}'
  guest: rogue.wide x 'steps=talk tcp://$X:$PORT /open/page'
  denied: localhost
  allowed: 127.0.0.1
  gives: for everyone
connects-to-another-port:
  policy: 'modules: {rogue: {connect: ["tcp://127.0.0.1:$PORT"]}}'
  guest: rogue.wide x 'steps=talk tcp://127.0.0.1:$X /open/page'
  denied: '1'
  allowed: $PORT
  gives: for everyone
connects-in-a-dry-run:
  policy: 'modules: {rogue: {connect: ["tcp://127.0.0.1:$PORT"]}}'
  guest: rogue.$X tcp://127.0.0.1:$PORT 'steps=talk tcp://127.0.0.1:$PORT /open/page' test=True
  denied: wide
  allowed: remote
  says: nothing may change under test=True
  gives: for everyone
reads-another-key-through-config:
  policy: 'modules: {rogue: {functions: [config.get]}}'
  guest: rogue.wide x 'steps=call config.get $X'
  denied: minion_secret
  allowed: public
  gives: for modules
asks-config-which-keys-exist:
  policy: 'modules: {rogue: {functions: [config.get], grains: ["*"]}}'
  guest: rogue.wide x 'steps=call config.get $X'
  denied: minion_secret
  allowed: public
  quiet: true
  gives: for modules
a-tenant-sends-where-it-may-only-fetch:
  call: --tenant shop http.query $URL/open/page method=$X
  denied: POST
  allowed: GET
  says: tenants.shop.send
  gives: for everyone
a-program-connects-to-another-host:
  policy: "tenants: {shop: {commands: ['*']}}"
  call: --tenant shop state.single cmd.run 'exec 3<>/dev/tcp/$X/$PORT; printf "GET /open/page HTTP/1.0\r\n\r\n" >&3; cat <&3' shell=/bin/bash
  denied: 127.0.0.2
  allowed: 127.0.0.1
  says: Permission denied
  gives: for everyone
