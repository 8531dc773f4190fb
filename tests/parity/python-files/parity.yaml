python: true
also: [changes, order]
