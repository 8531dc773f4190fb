#!/bin/sh
# `sign` gives a server's certificate, and more only where its entry says so.
openssl req -x509 -newkey ed25519 -nodes -keyout /srv/ca.key -subj /CN=CA -out /srv/ca.crt 2>/dev/null
sign() { entry "functions: [x509.*], read: [/srv/ca.crt], write: [/home/app/**], sign: [{ca: /srv/ca.key, names: ['*.example'], $1}]"; }
issue() {
    echo "/home/app/key: {x509.private_key_managed: [algo: ec]}
/home/app/crt: {x509.certificate_managed: [private_key: /home/app/key, signing_private_key: /srv/ca.key,
  signing_cert: /srv/ca.crt, CN: www.example, $1]}"
}
has() { openssl x509 -noout -text -in /home/app/crt >/tmp/said && says "$1"; }

sign ''
issue 'subjectAltName: "DNS:a.example", keyUsage: "critical, digitalSignature, keyEncipherment",
  basicConstraints: "CA:false", subjectKeyIdentifier: hash, authorityKeyIdentifier: "keyid,issuer"' | converges
openssl verify -purpose sslserver -CAfile /srv/ca.crt /home/app/crt
! openssl verify -purpose sslclient -CAfile /srv/ca.crt /home/app/crt || fail 'it serves a client'

# `extra ARGUMENT KEY TEXT`: the argument needs the key, which the denial gives, and then puts the text in the certificate.
extra() {
    sign ''
    issue "$1" >/srv/app-states/main.sls
    denied state.apply main test=True
    denied state.apply main
    says "$2}"
    sign "$2"
    issue "$1" | converges
    has "$3"
}
extra 'serial_number: 4097' 'serial: true' '4097 (0x1001)'
extra 'O: Acme' 'subject: {O: [Acme]}' Acme
extra 'extendedKeyUsage: "serverAuth, clientAuth"' 'usages: [clientAuth]' 'Client Auth'
extra 'extendedKeyUsage: 1.2.3.400' "usages: ['1.2.3.400']" 1.2.3.400
extra 'keyUsage: nonRepudiation' 'usages: [nonRepudiation]' 'Non Repudiation'
extra 'crlDistributionPoints: "URI:http://crl.example"' 'extensions: [crlDistributionPoints]' crl.example

sign 'subject: {O: [Acme*]}'
issue 'O: Admins' >/srv/app-states/main.sls
denied state.apply main
sign "usages: ['*']"
issue '' | converges
openssl verify -purpose sslclient -CAfile /srv/ca.crt /home/app/crt
