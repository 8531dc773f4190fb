contrib:
  pkgrepo.managed:
    - name: deb http://a.invalid/debian stable main contrib
    - refresh: False
