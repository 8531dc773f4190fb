a: [x]
