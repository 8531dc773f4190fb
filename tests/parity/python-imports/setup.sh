printf 'module_dirs: [%s]\nutils_dirs: [%s/_utils]\n' "$STATES" "$STATES" >../conf/minion.d/folders.conf
