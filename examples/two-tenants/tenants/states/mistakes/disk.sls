{{ pillar.home }}/bin/fill:
  file.managed:
    - mode: '0755'
    - contents: |
        #!/bin/sh
        exec head -c 64M /dev/zero >{{ pillar.home }}/filled
  cmd.run: []
