{% set r = pillar.root %}
{% macro certificate(name) %}
{{ name }}:
  x509.certificate_managed:
    - name: {{ r }}/{{ name }}.crt
    - signing_private_key: {{ r }}/ca.key
    - serial_number: 'C0:FF:EE'
    - not_before: '2020-01-02 03:04:05'
    - not_after: '2090-01-02 03:04:05'
{% endmacro %}
{{ certificate('ca') }}
    - subject: ['C=NL', 'O=Pears\, Ltd', 'OU=a+OU=b', 'CN=Root']
    - basicConstraints: 'critical, CA:TRUE, pathlen:1'
    - keyUsage: 'critical cRLSign, keyCertSign'
    - subjectKeyIdentifier: hash
    - nameConstraints: {critical: true, permitted: ['IP:192.168.0.0/255.255.0.0', 'email:.example.com'], excluded: ['DNS:a.example']}
    - policyConstraints: 'requireExplicitPolicy:3,inhibitPolicyMapping:1'
    - inhibitAnyPolicy: 2
{{ certificate('leaf') }}
    - signing_cert: {{ r }}/ca.crt
    - private_key: {{ r }}/leaf.key
    - commonName: Zoë
    - MAIL: zoe@example.com
    - C: NL
    - keyUsage: [keyAgreement, decipherOnly]
    - extendedKeyUsage: 'serverAuth, 1.2.3.4'
    - authorityKeyIdentifier: 'keyid,issuer:always'
    - issuerAltName: 'DNS:ca.example'
    - authorityInfoAccess: 'OCSP;URI:http://ocsp.example/,caIssuers;URI:http://ca.example/ca.cer'
    - subjectAltName: ['DNS:*.bücher.example', 'IP:2001:db8::1', {email: a@example.com}, 'RID:1.2.3', 'dirName:CN=a,O=b']
    - crlDistributionPoints:
        - {fullname: 'URI:http://ca.example/1.crl', crlissuer: 'DNS:ca.example', reasons: [keyCompromise, aACompromise]}
        - {relativename: 'OU=lists'}
        - 'URI:http://ca.example/2.crl'
    - certificatePolicies:
        1.2.3.4.5: ['https://ca.example/cps', {organization: Pears, noticeNumbers: [1, 2], text: Mind}]
    - noCheck: true
    - tlsfeature: status_request
request:
  x509.csr_managed:
    - name: {{ r }}/leaf.csr
    - private_key: {{ r }}/leaf.key
    - CN: leaf
    - subjectAltName: 'critical, DNS:leaf.example'
