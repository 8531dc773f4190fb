# The ACLs are those that setfacl gives, no link is followed, and undo takes them back.
converged
cd theirs
setfacl -R -m u:daemon:rX tree
setfacl -R -m d:g:adm:rwX,d:g:4242:rwX tree
setfacl -b forced
setfacl -m u:daemon:6 forced masked
acls() { find . ! -type l | sort | xargs getfacl; }
acls >../expected
cd ../ours
acls | diff ../expected -
getfacl ../outside | lacks daemon
saltern=/opt/saltern/bin/saltern
$saltern undo -c ../../conf "$($saltern journal --out=json -c ../../conf | jq -r 'map(select(.changes > 0))[0].jid')"
getfacl -R . | diff ../before -
