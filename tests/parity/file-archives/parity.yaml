root: true
http: true
differences:
  - at: 'dry: state fails-*: result'
    reason: A dry run reports the plan of the real run.
  - at: 'first: state fails-hash: keys'
    reason: A download with the wrong digest is not kept.
