root: true
differences:
  - at: 'calls: call file.*comment $ROOT/commented *: value'
    reason: The diff is one of the whole file, with context.
