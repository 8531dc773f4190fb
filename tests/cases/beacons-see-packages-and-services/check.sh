# The beacons pkg and service report a change, once. Only service reports how things are at first.
events() { jq -cS --arg id "$1" '.local[] | select(.__id__ == $id) | .changes["beacons.poll"]' "$FIRST"; }
test "$(events 'pkg before')$(events 'pkg unchanged')$(events 'service unchanged')" = '[][][]'
test "$(events 'pkg after')" = '[{"pkg":"orchard","status":"installed","version":"1.0"}]'
test "$(events 'service before')" = \
    '[{"orchard":{"running":false,"uncleanshutdown":true},"service_name":"orchard","tag":"orchard"}]'
test "$(events 'service after')" = '[{"orchard":{"running":true},"service_name":"orchard","tag":"orchard"}]'
