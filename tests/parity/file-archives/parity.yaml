root: true
http: true
differences:
  - at: 'dry: state fails-*: result'
    reason: A dry run reports the plan of the real run.
  - at: 'first: state fails-hash: keys'
    reason: A download with the wrong digest is not kept.
  - at: 'second: state retried: keys'
    reason: An update that failed is tried again.
  - at: 'second: file retried/app/README.md: *'
    reason: Likewise.
  - at: '*: file forced/app*: *'
    reason: A folder that was there keeps its mode and its owner.
