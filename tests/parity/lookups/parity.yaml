http: true
