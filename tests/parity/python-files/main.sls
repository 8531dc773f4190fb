{% set root = pillar.root %}
include: [shelves]

salt:
  stock.counted:
    - name: {{ root }}/salt.json
    - count: {{ pillar.prices.salt }}
    - unit: kg

label:
  stock.labelled:
    - name: {{ root }}/label
    - label: {{ salt['shop.address'](path='salt') }} in {{ grains.site.city }}, {{ salt.shop.shout('open') }}

sign:
  file.managed:
    - name: {{ root }}/sign
    - source: salt://sign.tmpl
    - template: py
    - context: {greeting: Welcome}

watching:
  stock.open_for_business:
    - watch: [stock: salt]

listening:
  stock.open_for_business:
    - listen: [stock: salt]

guarded:
  test.succeed_with_changes:
    - onlyif:
      - fun: shop.has
        function: windows.version

called:
  module.run:
    - shop.shout: [text: {{ opts.config_dir }}]

failing: stock.sold_out
