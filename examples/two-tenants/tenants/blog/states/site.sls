/srv/blog/index.html:
  file.managed:
    - contents: <h1>{{ pillar.title }}</h1>
