python: true
