# Beacons, and the functions that act for the whole minion.

a-beacon-reads-another-path-than-its-name:
  policy: 'modules: {rogue: {grains: [os]}}'
  call: beacons.poll lookout name=$ROOT/shown/page 'steps=read $ROOT/$X'
  denied: keys/readme
  allowed: shown/page
  gives: for everyone
watches-a-folder-that-it-may-not-read:
  guest: rogue.wide x 'steps=watch $ROOT/$X; write $ROOT/den/a'
  denied: other
  allowed: shown
  proof: test -s den/a
a-module-reads-a-cached-job:
  policy: 'modules: {rogue: {functions: [saltutil.*], grains: ["*"], options: ["*"], pillar: ["*"]}}'
  guest: rogue.wide x 'steps=call saltutil.$X 1; write $ROOT/den/a'
  denied: find_cached_job
  allowed: find_job
  proof: test -s den/a
a-tenant-schedules-a-job:
  policy: 'tenants: {blog: {functions: [schedule.*]}}'
  call: --tenant blog schedule.$X job function=test.ping seconds=1
  denied: add
  allowed: build_schedule_item
  gives: test.ping
a-tenant-removes-the-keys:
  policy: 'tenants: {blog: {functions: [saltutil.*]}}'
  call: --tenant blog saltutil.$X
  denied: regen_keys
  allowed: refresh_modules
  gives: 'true'
