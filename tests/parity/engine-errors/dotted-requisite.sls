a:
  test.nop:
    - require: [{test.nop: b}]
