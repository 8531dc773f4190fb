differences:
  - at: 'calls: call x509.encode_certificate * pkcs7_pem *: value'
    reason: Salt sorts the certificates by their bytes, and so loses which one is the leaf.
  - at: 'calls: call x509.get_pem_entries *: value'
    reason: PEM is returned as text, where Salt returns bytes.
