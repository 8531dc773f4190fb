# Backups are listed from the newest, restored and deleted. manage_file takes what get_managed has rendered, and removes it.
[ "$FIRST_RC$SECOND_RC" = 00 ]
[ "$(cat conf)" = first ]
mode conf 640
[ "$(tr '\n' '|' <list)" = 'False|third 6|first 6|' ]
[ "$(cat conf.new)" = 'Hello, you' ]
