mkdir -m 700 src
echo data > src/data
mkdir -m 1777 spool
tar -C src --owner=4321 --group=4321 -czf data.tgz .
