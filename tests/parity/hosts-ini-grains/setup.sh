printf '%s\t\t%s\n' 127.0.0.1 localhost 192.0.2.1 'old moved' 192.0.2.2 'a b' 192.0.2.3 gone >/etc/hosts
printf '# The end\n' >>/etc/hosts
printf '# Mail\npostmaster: root\nwww: root # web\nold: root\n' >/etc/aliases
printf 'top = 1\n\n[main]\n# about\nsame = 1\nother = 2\n#hidden = 0\nlast = 3\n\n[extra]\nkey = value\n' >edit.ini
for name in strict options sections; do cp edit.ini $name.ini; done
printf 'roles:\n- web\n- old\nplain: 1\nsite:\n  rack: 1\n  row: 2\ngone: 1\nnulled: 1\nsingle: a\n' >"$STATES/../conf/grains"
