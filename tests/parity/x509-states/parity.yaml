also: [changes]
ignore_contents: ['*.key', '*.crt', '*.csr', '*.crl']
