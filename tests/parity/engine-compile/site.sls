include: [unwanted]
exclude:
  - sls: unw*
  - id: site-draft
extend:
  nginx:
    pkg.latest:
      - refresh: True
  web-service:
    test:
      - watch: [site-page]
    file.absent: []
site-page:
  test.nop:
    - order: 1
site-draft: test.nop
