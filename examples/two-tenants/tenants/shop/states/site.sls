/srv/shop/site.conf:
  file.managed:
    - contents: listen {{ pillar.port }}
