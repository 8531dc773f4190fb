mkdir "$STATES/site" "$STATES/latin"
printf '\211PNG\r\n\0{{ 1 }}\377' >"$STATES/site/logo.png"
printf 'ascii\r\n\0\0{{ 1 }}' >"$STATES/site/padded.bin"
printf '{{ 1 + 1 }}\n' >"$STATES/site/page"
printf 'caf\351 {{ 1 + 1 }}\n' >"$STATES/latin/page"
printf '{{ 1 + 1 }}\n' >own
ln -s own link
