{% for id, file in {'ending': '/etc/apt/sources.list.d/a.repo', 'sign': '/etc/apt/sources.list.d/c++.list', 'relative': 'a.list'}.items() %}
{{ id }}:
  pkgrepo.managed: [name: 'deb file:/repo {{ id }} main', file: '{{ file }}', refresh: false]
{% endfor %}
hidden:
  pkgrepo.managed: [name: 'deb file:/repo stable main', refresh: false]
