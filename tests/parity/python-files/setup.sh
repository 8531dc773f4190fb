mv "$STATES/prices.sls" ../pillar
echo 'in_file: file' >../conf/grains
echo "module_dirs: [$STATES]" >../conf/minion.d/folders.conf
