hosts.file: {{ pillar.root }}/hosts
aliases.file: {{ pillar.root }}/aliases
