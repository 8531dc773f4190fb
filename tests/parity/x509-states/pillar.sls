x509_signing_policies:
  servers:
    - signing_private_key: {{ pillar.root }}/ca.key
    - signing_cert: {{ pillar.root }}/ca.crt
    - O: Orchard
    - basicConstraints: 'critical, CA:false'
