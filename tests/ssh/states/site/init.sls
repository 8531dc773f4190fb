{% from 'site/map.jinja' import home, site %}

{{ home }}:
  file.directory:
    - group: {{ site.group }}
    - mode: '0750'
    - makedirs: true

{% for upstream, port in pillar.upstreams.items() %}
{{ home }}/{{ upstream }}.conf:
  file.managed:
    - source: salt://site/app.conf.jinja
    - template: jinja
    - context: {upstream: {{ upstream }}, port: {{ port }}, group: {{ site.group }} }
    - group: {{ site.group }}
    - mode: '0640'
    - onchanges_in: [cmd: reload]
{% endfor %}

{{ home }}/static:
  file.recurse:
    - source: salt://site/static
    - user: {{ site.group }}

{{ home }}/name:
  file.managed:
    - contents_pillar: name

{{ home }}/current:
  file.symlink:
    - target: static

reload:
  cmd.run:
    - name: id -un >>{{ home }}/reloads
