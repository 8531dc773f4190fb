root: true
http: true
also: [changes, comment]
differences:
  - at: '*: state fails-*: comment'
    reason: A failure names its cause in our own words, with no traceback.
  - at: 'dry: state fails-wrong-hash: *'
    reason: A dry run reports the plan of the real run.
  - at: 'dry: state fails-cached-no-file: result'
    reason: A dry run reports the plan of the real run.
  - at: '*: state http-list: *'
    reason: Salt 3008 raises an exception on a list whose items have their own hashes.
  - at: '*: file http-list: exists'
    reason: Salt 3008 raises an exception on a list whose items have their own hashes.
  - at: '*: state cached: comment'
    reason: A new download is not said to be there already, and its folder has a colon before the port.
  - at: '*: state perms: comment'
    reason: A change of mode or owner alone has the comment of any other change.
  - at: '*: state replaced-link: changes'
    reason: The link's target is not changed, so its contents are not shown.
