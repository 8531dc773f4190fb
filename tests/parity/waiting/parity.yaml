http: true
also: [comment, changes]
