starts:
  service.running:
    - enable: True
stops:
  service.dead:
    - enable: False
watched:
  service.running:
    - watch: [starts]
nothing:
  service.running
masks:
  service.masked:
    - name: other
unmasks:
  service.unmasked:
    - name: other
