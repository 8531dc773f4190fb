home: /srv/shop
site: www.shop.example
port: 8100
title: Salt by the sack
