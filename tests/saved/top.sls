base:
  'site:Malmö':
    - match: grain
    - main
