{% for id in ['site', 'latin'] %}
{{ id }}:
  file.recurse: [name: {{ pillar.root }}/{{ id }}, source: 'salt://{{ id }}', template: jinja]
{% endfor %}
own:
  file.managed: [name: {{ pillar.root }}/own, source: {{ pillar.root }}/link, template: jinja]
