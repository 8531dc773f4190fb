hosts.file: {{ pillar.root }}/hosts
