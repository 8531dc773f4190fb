cp -r "$STATES/lines" .
echo "module_dirs: [$STATES]" >../conf/minion.d/folders.conf
mkdir -p ../conf/policy.d
cat >../conf/policy.d/probe.yaml <<END
modules:
  _modules/probe.py:
    digest: sha256:$(sha256sum <"$STATES/_modules/probe.py" | cut -d' ' -f1)
    write: ['$PWD/**']
    read: [/proc/sys/kernel/ostype, /dev/null, /run/systemd/system, /bin/sh, /no/such/**, /root/x]
    commands: ['*', '* **']
    environment: [ONLY, MORE, PROBE]
    functions: [test.echo, probe.recall, no.such]
    grains: ['*']
    pillar: [root, no-such-key]
    options: [no-such-option, pillar_raise_on_missing]
END
