# Salt would write this, and every user of the machine could read the password.
world-readable-config:
  file.managed:
    - name: {{ grains.shop_folder }}/copy.conf
    - source: salt://shop/shop.conf.jinja
    - template: jinja
    - mode: '0644'
