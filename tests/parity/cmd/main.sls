{% set root = pillar.root %}
echo one >{{ root }}/plain: cmd.run

failing:
  cmd.run:
    - name: echo out; echo err >&2; exit 3

not-found:
  cmd.run:
    - name: no-such-program

environment:
  cmd.run:
    - name: printf '%s\n' "$A" "$B" "$EMPTY" "$LC_MESSAGES" "${PATH%%:*}" "$PWD" >env
    - cwd: {{ root }}
    - prepend_path: /opt/first
    - env:
      - A: a b
      - B: 2
      - EMPTY:

bad-env:
  cmd.run:
    - name: 'true'
    - env: A=b

missing-folder:
  cmd.run:
    - name: 'true'
    - cwd: /no/such/folder

as-alice:
  cmd.run:
    - name: (id -un; id -Gn; pwd; echo "$HOME $USER") >/home/alice/who; cp /home/alice/who {{ root }}/open/
    - runas: alice
    - umask: '027'

as-nobody-known:
  cmd.run:
    - name: 'true'
    - runas: no-such-user

in-bash:
  cmd.run:
    - name: echo {a,b} >{{ root }}/braces
    - shell: /bin/bash

missing-shell:
  cmd.run:
    - name: 'true'
    - shell: /bin/no-such-shell

from-stdin:
  cmd.run:
    - name: cat >{{ root }}/stdin
    - stdin: 'one\ntwo'

accepted-code:
  cmd.run:
    - name: exit 4
    - success_retcodes: [4]

accepted-output:
  cmd.run:
    - name: echo already there; exit 1
    - success_stdout: [already]

too-slow:
  cmd.run:
    - name: exec sleep 5
    - timeout: 0.2

slow-but-forgiven:
  cmd.run:
    - name: exec sleep 5
    - timeout: 0.2
    - ignore_timeout: true

in-background:
  cmd.run:
    - name: exit 1
    - bg: true

hidden:
  cmd.run:
    - name: echo secret
    - hide_output: true
    - output_loglevel: quiet

{% for id, line in {
  'pairs': 'echo working; echo "changed=yes comment=\'it changed\' extra=1"',
  'json': 'echo \'{"changed": true, "comment": "as JSON"}\'',
  'quiet': 'echo changed=no comment=nothing',
  'garbled': 'echo no pairs here',
  'list': 'echo [1]',
}.items() %}
stateful-{{ id }}:
  cmd.run:
    - name: {{ line | json }}
    - stateful: true
{% endfor %}

with-a-dry-command:
  cmd.run:
    - name: echo changed=yes comment=real
    - stateful:
      - test_name: echo changed=yes comment=predicted

guarded:
  cmd.run:
    - name: echo >>{{ root }}/once
    - unless: test -e {{ root }}/once

triggered:
  cmd.wait:
    - name: echo >>{{ root }}/triggered
    - watch: [guarded]

never-triggered:
  cmd.watch:
    - name: touch {{ root }}/never

script:
  cmd.script:
    - source: salt://report.sh
    - args: "one 'two words' #three"
    - env: {OUT: {{ root }}/script, GREETING: hello}

report.sh from the name:
  cmd.script:
    - source: salt://report.sh
    - runas: alice
    - env: {OUT: {{ root }}/open/script}

salt://plain.jinja:
  cmd.script:
    - template: jinja
    - cwd: {{ root }}
    - defaults: {word: default, other: kept}
    - context: {word: chosen}

missing-script:
  cmd.script:
    - source: salt://no-such-script

triggered-script:
  cmd.wait_script:
    - source: salt://report.sh
    - env: {OUT: {{ root }}/triggered-script}
    - watch: [guarded]

from-jinja:
  file.managed:
    - name: {{ root }}/from-jinja
    - contents:
      - {{ salt['cmd.run']('echo a | tr a b') | json }}
      - {{ salt['cmd.run_stdout']('echo a | tr a b') | json }}
      - {{ salt['cmd.retcode']('false') | string | json }}
