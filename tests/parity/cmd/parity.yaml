debian: true
paths: [/srv]
also: [comment]
differences:
  - at: 'dry: state stateful-*: comment'
    reason: A dry run says that a stateful command would run, where Salt says nothing.
  - at: '*: state bad-env: comment'
    reason: The comment says what to write.
