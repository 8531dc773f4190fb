# Stand-ins keep attributes and contexts beside each file, since an overlay may have neither.
program() { printf '#!/bin/sh\nfor file; do :; done\n%s\n' "$2" >"/usr/local/bin/$1" && chmod 755 "/usr/local/bin/$1"; }
# shellcheck disable=SC2016
{
  program lsattr 'echo "--$(cat "$file.attrs" 2>/dev/null)e-- $file"'
  program chattr 'echo "$1 $(cat "$file")" >>"$file.log"; old=$(cat "$file.attrs" 2>/dev/null)
    case $1 in +*) echo "$old${1#+}" ;; *) echo "$old" | tr -d "${1#-}" ;; esac >"$file.attrs"'
  program stat 'cat "$file.label"'
  program chcon 'echo "system_u:object_r:${1#-t}:s0:c1" >"$file.label"'
}
echo old | tee locked labelled >/dev/null
echo di >locked.attrs
echo system_u:object_r:etc_t:s0:c1 >labelled.label
