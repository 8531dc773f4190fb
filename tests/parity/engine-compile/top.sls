base:
  '*': [web, site]
