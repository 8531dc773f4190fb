a:
  test.nop:
    - require: [{pkg: unheard-of}]
