mkdir -p ours/tree/sub
echo secret >outside
(cd ours && touch tree/sub/plain forced masked && install /dev/null tree/program && ln -s ../../outside tree/link)
setfacl -m u:bin:rw,g:adm:r ours/forced
setfacl -m u:daemon:rw,m::r ours/masked
cp -a ours theirs
(cd ours && getfacl -R . >../before)
