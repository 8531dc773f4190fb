also: [changes, comment, order]
differences:
  - at: 'dry: state keyed*: comment'
    reason: Salt's plural of "Function" is "FunctionTrue".
