# Each state gets a file of its own name.
sed -n 's/^  \([a-z-]*\):.*/\1/p' "$STATES/main.sls" | grep -v missing | while read -r name; do
    case $name in
    block-*) printf 'top\n# start x\nold\n  # end x\nbottom' ;;
    *) printf '# sample\nport=22\n  host = a\n#debug=yes\nPort=23\nend\n' ;;
    esac >"$name"
done
printf 'bin\0' >replace-fails-binary
chmod 640 replace-groups
rm patch-folder
mkdir patch-folder
printf 'a\nb\n' >patch-folder/edited
echo bye >patch-folder/deleted
