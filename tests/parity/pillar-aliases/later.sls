in-another-file:
  test.show_notification:
    - text: {{ [pillar.shared.seen, salt['pillar.item']('shared')] | json | json }}
