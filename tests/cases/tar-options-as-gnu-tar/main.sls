{% import_text 'rows.txt' as rows %}
{% for row in rows.splitlines() %}
{% set words = row.split() %}
{{ pillar.root }}/ours/{{ words[0] }}:
  archive.extracted:
    - source: {{ pillar.root }}/{{ words[1] }}
    - options: {{ ("'" ~ words[2:] | join("' '") ~ "'") | tojson }}
    - enforce_toplevel: false
{% endfor %}
{% for source in ['signed.tar.gz', 'signed.tar.xz', 'rooted.zip'] %}
{{ pillar.root }}/plain/{{ source }}:
  archive.extracted: [source: {{ pillar.root }}/{{ source }}]
{% endfor %}
