{% set unit = 'tenant.' ~ action.id ~ '.service' %}

service:
  service.dead:
    - name: {{ unit }}

unit:
  file.absent:
    - names:
      - /etc/systemd/system/multi-user.target.wants/{{ unit }}
      - /etc/systemd/system/{{ unit }}
    - require: [service: service]

systemd forgets it:
  module.run:
    - service.systemctl_reload: []
    - onchanges: [unit]
