debian: true
paths: [/etc/hosts, /etc/aliases]
also: [comment, changes]
differences:
  - at: '*: state alias-empty: comment'
    reason: An error has no traceback.
  - at: '*: state host-bad-names: comment'
    reason: Likewise.
  - at: '*: state ini-no-folder: comment'
    reason: Likewise.
  - at: 'dry: state alias-hash: result'
    reason: A name that cannot be written fails in a dry run too.
  - at: 'dry: state alias-hash: comment'
    reason: Likewise.
  - at: '*: state alias-new: comment'
    reason: A list of targets is shown as it is written to the file.
  - at: 'first: state grain-new: comment'
    reason: A map is not shown as an OrderedDict.
  - at: 'first: state grain-list: changes'
    reason: Salt's changes show what later states did to the grain.
  - at: 'first: state grain-nested: changes'
    reason: Likewise.
  - at: '*: state ini-sections-present: *'
    reason: Salt fails with a traceback.
