also: [comment, order]
differences:
  - at: '*: state * boolean: *'
    reason: Salt runs a state whose guard says not to.
  - at: '*: state slot 4: *'
    reason: Salt hands on the text of a slot that calls nothing.
