config:
  file.managed:
    - name: {{ pillar.root }}/config
    - contents: x
fresh:
  service.running:
    - enable: True
up:
  service.running:
    - enable: 'true'
down:
  service.dead:
    - enable: False
reloaded:
  service.running:
    - reload: True
    - watch: [config]
restarted:
  service.running:
    - watch: [config]
boots:
  service.enabled
stays:
  service.disabled
hidden:
  service.masked
shown:
  service.unmasked
absent-running:
  service.running
absent-dead:
  service.dead
absent-enabled:
  service.enabled
absent-disabled:
  service.disabled
slip:
  service.running:
    - name: up
    - enabled: True
broken:
  service.running
