python: true
also: [changes]
