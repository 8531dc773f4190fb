mkdir -p tree/sub empty one hollow/a
for name in text edited block lines commented moved renamed doomed owned tree/a.conf tree/B.log tree/sub/c.conf one/x; do
    printf 'port=22\n#debug\nend\n' >"$name"
done
echo other >other
head -c 3000 /dev/zero >tree/big
chmod 640 text
ln -s text link
ln -s nowhere dangling
