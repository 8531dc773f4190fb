/srv/shop/site.conf:
  file.absent
