1: test.nop
