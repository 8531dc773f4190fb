# Généralités
motd:
  file.managed:
    - name: {{ pillar.root }}/mot du jour
    - contents: |
        Bienvenue à {{ pillar.app.city }}
        port {{ pillar.app.port + 1 }}

app:
  file.managed:
    - name: {{ pillar.root }}/app.conf
    - source: salt://modèles/app conf.j2
    - template: jinja

too wide:
  file.managed:
    - name: {{ pillar.root }}/privé/clé
    - makedirs: true
    - contents: x
    - mode: '0644'
