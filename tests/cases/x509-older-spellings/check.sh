# The arguments of Salt's first x509 module give a chain that verifies, and that a second run leaves alone.
[ "$FIRST_RC" = 0 ]
jq -e '.local | length > 0 and all(.[]; .result == true and .changes == {})' "$SECOND"
openssl verify -CAfile ca.crt public.crt
openssl verify -CAfile ca.crt -CRLfile ca.crl -crl_check apart.crt joint.crt
openssl verify -CAfile ca.crt -CRLfile ca.crl -crl_check public.crt 2>&1 | grep 'certificate revoked'
[ "$(openssl pkey -in apart.key -pubout)" = "$(openssl x509 -in apart.crt -noout -pubkey)" ]
[ "$(openssl pkey -in joint.crt -pubout)" = "$(openssl x509 -in joint.crt -noout -pubkey)" ]
for file in ca.key apart.key joint.crt; do stat -c %a "$file" | grep -x '[46]00'; done
