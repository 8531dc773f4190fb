locked:
  file.managed: [name: {{ pillar.root }}/locked, contents: new, attrs: i]
labelled:
  file.managed:
    - name: {{ pillar.root }}/labelled
    - selinux: {setype: httpd_config_t, serange: 's0:c1'}
