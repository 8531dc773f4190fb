{{ pillar.root }}/addresses:
  file.managed:
    - contents:
      - {{ 'localhost' | dns_check(80) }}
      - {{ salt['dnsutil.A']('localhost') | first }}
      - '{{ '::1' | dns_check(80) }}'
