salt:
  priced.shown:
    - net: {{ salt['more.imported']() | sum }}

{% set prefix = salt['sharing.prefixes']('10.0.0.5/24').all[0] %}
{% set pepper, sold = [3], [9] %}
{% set shelves = {'salt': [1], 'pepper': pepper, 'gone': 0} %}
{% do salt['sharing.stock'](shelves, sold=sold).append(5) %}
{% do pepper.append(6) %}
"{{ prefix }} {{ prefix.ip }} {{ prefix.ip.is_private }} {{ prefix.interface.network }} {{ [prefix.ip] }}": test.nop
"{{ shelves }} {{ sold }}": test.nop
