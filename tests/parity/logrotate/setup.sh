printf '%s\n' '/var/log/shop.log {' '    rotate 3' '    size 1M' '}' >/etc/logrotate.d/shop
