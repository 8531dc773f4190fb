unwanted: test.nop
