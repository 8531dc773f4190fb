base:
  'w*': [from-more]
