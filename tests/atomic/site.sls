{% set R = pillar.root %}
conf:
  file.managed:
    - name: {{ R }}/conf
    - contents: new
reload:
  cmd.wait:
    - name: echo "reload-$(cat conf)" >>log
    - cwd: {{ R }}
    - watch: [conf]
