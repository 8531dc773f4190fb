{{ pillar.home }}/bin/fork:
  file.managed:
    - mode: '0755'
    - contents: |
        #!/bin/sh
        # A net below the policy's limit, should that fail.
        prlimit --pid $$ --nproc=200
        while sleep 600 & do echo "$!" >>{{ pillar.home }}/forked; done >/dev/null
  cmd.run: []
