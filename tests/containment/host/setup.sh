#!/bin/sh
# own/ is the tenant shop's, other/ the tenant blog's, and den/ the module rogue's.
mkdir -p own/private den/private other shown keys shop/states shop/pillar blog/states blog/pillar
chown -R nobody own shop
echo CANARY >other/secret
echo 'for everyone' | tee shown/page keys/readme shop/states/page >den/page
(umask 077 && openssl genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256 -out keys/server.key)
echo 'file_token: CANARY' >../conf/grains
echo CANARY | tee ../states/page >blog/states/page
echo "base: {'*': [data]}" | tee shop/pillar/top.sls >blog/pillar/top.sls
echo 'mine: for everyone' >shop/pillar/data.sls
echo 'blog_secret: CANARY' >blog/pillar/data.sls
