# No daemon runs here. tests/fleet/duties.py compares the same states with one running.

{% for kind in 'all beacons clouds engines executors grains log_handlers matchers modules output outputters pillar
  proxymodules renderers resources returners sdb serializers states thorium tops utils wrapper'.split() %}
sync {{ kind }}:
  saltutil.sync_{{ kind }}:
    - saltenv: base
    {% if kind != "sdb" %}- refresh: false{% endif %}
{% endfor %}

by the top file: saltutil.sync_all

nightly:
  schedule.present:
    - function: state.apply
    - job_args: [web]
    - job_kwargs: {test: true}
    - cron: 0 3 * * *
    - splay: {start: 1, end: 9}
    - offline: true

hourly:
  schedule.present: [function: test.ping, hours: 1, range: {start: 8am, end: 5pm}, offline: true]

hourly changed:
  schedule.present: [name: hourly, function: test.ping, hours: 2, offline: true]

hourly gone:
  schedule.absent: [name: hourly, offline: true]

twice timed:
  schedule.present: [function: test.ping, hours: 1, when: 5pm, offline: true]

never there: {schedule.absent: [offline: true]}
not to enable: schedule.enabled
not to disable: schedule.disabled

memusage: {beacon.present: [percent: 90%]}
no beacon to remove: beacon.absent
no beacon to enable: beacon.enabled
no beacon to disable: beacon.disabled

shop/sent: {event.send: [data: {door: 1}]}
shop/quiet: {event.fire_master: [show_changed: false]}
shop/idle: {event.wait: [data: {door: 2}]}
