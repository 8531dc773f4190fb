trust: [tree]
