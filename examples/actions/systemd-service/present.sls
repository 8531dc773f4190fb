{% set unit = 'tenant.' ~ action.id ~ '.service' %}

unit:
  file.managed:
    - name: /etc/systemd/system/{{ unit }}
    - source: salt://unit.jinja
    - template: jinja
    - mode: '0644'

# A rollback takes a link away again, and would not undo `enable: true`.
starts at boot:
  file.symlink:
    - name: /etc/systemd/system/multi-user.target.wants/{{ unit }}
    - target: /etc/systemd/system/{{ unit }}
    - makedirs: true

{% if action.watched %}
the tenant's files have changed:
  test.succeed_with_changes:
    - watch_in: [service: service]
{% endif %}

service:
  service.running:
    - name: {{ unit }}
    - init_delay: 0.3
    - watch: [unit]

# A restart succeeds even if the program ends a moment later.
still runs:
  cmd.run:
    - name: systemctl is-active {{ unit }}
    - onchanges: [service: service]

# Or systemd would go on trying. If there was a unit before, the rollback starts that one.
give up:
  cmd.run:
    - name: systemctl stop {{ unit }}; systemctl reset-failed {{ unit }}; true
    - onfail: [service: service, still runs]
