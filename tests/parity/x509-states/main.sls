{% set r = pillar.root %}
{% set ca = {'signing_private_key': r ~ '/ca.key', 'signing_cert': r ~ '/ca.crt'} %}
{% set leaf = dict(ca, private_key=r ~ '/leaf.key', CN='leaf') %}
{% macro state(function, file, shared={}) %}
{{ file }}:
  x509.{{ function }}_managed:
    - name: {{ r }}/{{ file }}
{%- for key, value in dict(shared, **kwargs).items() %}
    - {{ key }}: {{ value | json }}
{%- endfor %}
{% endmacro %}

{{ state('private_key', 'rsa.key') }}
{{ state('private_key', 'ed448.key', algo='ed448', encoding='der', passphrase='secret') }}
{{ state('private_key', 'archive.key', algo='ed25519', encoding='pkcs12', passphrase='secret') }}
{{ state('private_key', 'deep/er.key', algo='ec', makedirs=True, mode='0640') }}
{{ state('private_key', 'resize.key', algo='ec', bits=384) }}
{{ state('private_key', 'recode.key', algo='ec', encoding='der') }}
{{ state('private_key', 'encrypt.key', algo='ec', passphrase='secret') }}
{{ state('private_key', 'rotate.key', algo='ec', new=True) }}
{{ state('private_key', 'chmod.key', algo='ec', mode='0600') }}
{{ state('private_key', 'forced.key', algo='ec', passphrase='wrong', overwrite=True) }}
{{ state('private_key', 'unwanted.key', create=False) }}
{{ state('private_key', 'locked.key', algo='ec', passphrase='wrong') }}
{{ state('private_key', 'junk.key') }}
{{ state('private_key', 'small.key', keysize=1024) }}
{{ state('private_key', 'no/parent.key', algo='ec') }}
{{ state('private_key', 'nobodys.key', algo='ec', user='no-such-user') }}

{% for encoding in ['pem', 'der', 'pkcs7_pem', 'pkcs7_der', 'pkcs12'] %}
{{ state('certificate', encoding ~ '.crt', leaf, encoding=encoding, mode='0600') }}
{% endfor %}
{{ state('certificate', 'locked.crt', leaf, encoding='pkcs12', mode='0600', pkcs12_passphrase='secret',
         pkcs12_friendlyname='leaf', append_certs=[r ~ '/ca.crt']) }}
{{ state('certificate', 'self.crt', signing_private_key=r ~ '/leaf.key', subject='CN=self,O=Orchard', serial_number=7) }}
{{ state('certificate', 'policy.crt', signing_policy='servers', csr=r ~ '/asked.csr', CN='asked') }}
{{ state('certificate', 'subject.crt', leaf, CN='other', subjectAltName='DNS:other.example') }}
{{ state('certificate', 'digest.crt', leaf, digest='sha384') }}
{{ state('certificate', 'rekeyed.crt', leaf, private_key=r ~ '/chmod.key') }}
{{ state('certificate', 'chain.crt', leaf, append_certs=[r ~ '/ca.crt']) }}
{{ state('certificate', 'expiring.crt', leaf) }}
{{ state('certificate', 'junk.crt', leaf) }}
{{ state('certificate', 'mismatch.crt', leaf, signing_private_key=r ~ '/leaf.key') }}
{{ state('certificate', 'keyless.crt', ca, CN='keyless') }}
{{ state('certificate', 'bad-name.crt', leaf, subjectAltName='DNS:a..b') }}
{{ state('certificate', 'der-chain.crt', leaf, encoding='der', append_certs=[r ~ '/ca.crt']) }}

{{ state('csr', 'new.csr', private_key=r ~ '/leaf.key', CN='leaf', keyUsage='critical, digitalSignature') }}
{{ state('csr', 'der.csr', private_key=r ~ '/leaf.key', CN='leaf', encoding='der') }}
{{ state('csr', 'stale.csr', private_key=r ~ '/ca.key', CN='leaf') }}
{{ state('csr', 'junk.csr', private_key=r ~ '/leaf.key', CN='leaf') }}
{{ state('csr', 'locked.csr', private_key=r ~ '/locked.key', CN='leaf') }}

{% set revoked = [{'certificate': r ~ '/ca.crt', 'extensions': {'CRLReason': 'keyCompromise'}}, {'serial_number': 'D6:D2'}] %}
{{ state('crl', 'new.crl', ca, revoked=revoked, extensions={'cRLNumber': 'auto', 'authorityKeyIdentifier': 'keyid'}) }}
{{ state('crl', 'der.crl', ca, revoked=[], encoding='der') }}
{{ state('crl', 'due.crl', ca, revoked=[], days_valid=2) }}
{{ state('crl', 'junk.crl', ca, revoked=[]) }}
{{ state('crl', 'nameless.crl', ca, revoked=[{'revocation_date': '2020-01-01 00:00:00'}]) }}

{% set pem = '-----BEGIN CERTIFICATE-----' ~ 'QUJD' * 40 ~ '-----END CERTIFICATE-----' %}
{{ state('pem', 'flat.pem', text=pem, mode='0640') }}
{{ state('pem', 'junk.pem', text=pem) }}
{{ state('pem', 'invalid.pem', text='QUJD') }}
