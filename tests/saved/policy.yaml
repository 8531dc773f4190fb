rules:
  - paths: ['/ROOT/privé/*']
    max_mode: '0600'
