a:
  test.nop:
    - require_in: [{pkg: unheard-of}]
