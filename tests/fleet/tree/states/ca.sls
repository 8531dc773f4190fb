{{ grains.root }}/ca.key:
  x509.private_key_managed:
    - algo: ec

{{ grains.root }}/ca.crt:
  x509.certificate_managed:
    - signing_private_key: {{ grains.root }}/ca.key
    - CN: {{ grains.id }}
    - basicConstraints: critical, CA:true
    - keyUsage: critical, keyCertSign
