echo "module_dirs: [$STATES]" >../conf/minion.d/folders.conf
mkdir -p ../conf/policy.d
cat >../conf/policy.d/tries.yaml <<END
modules:
  _states/tries.py:
    digest: sha256:$(sha256sum <"$STATES/_states/tries.py" | cut -d' ' -f1)
    write: ['$PWD/**']
    functions: [file.touch]
END
