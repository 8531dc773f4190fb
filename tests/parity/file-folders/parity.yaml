root: true
also: [changes, comment]
differences:
  - at: 'dry: state *: comment'
    reason: Paths are listed in sorted order, and a failure has the words of the real run.
  - at: '*: state fails-recurse: comment'
    reason: A failure names its cause in our own words, with no traceback.
  - at: '*: state link-folder: comment'
    reason: A failure names its cause in our own words, with no traceback.
  - at: 'dry: state link-backed: result'
    reason: A dry run reports the plan of the real run.
  - at: 'dry: state link-folder: result'
    reason: A dry run reports the plan of the real run.
  - at: 'dry: state synced: keys'
    reason: A dry run reports the plan of the real run.
  - at: 'dry: state synced: changes'
    reason: A dry run reports the plan of the real run.
  - at: 'dry: state whole: keys'
    reason: The folder is not listed a second time as "whole/.".
  - at: 'dry: state whole: changes'
    reason: The folder is not listed a second time as "whole/.".
  - at: 'first: state folder: comment'
    reason: The comment names the copy, not its folder.
  - at: '*: state no/parent: keys'
    reason: A folder that was not made is not reported as new.
  - at: '*: state no/parent: changes'
    reason: A folder that was not made is not reported as new.
  - at: 'second: state partly: *'
    reason: With ignore_errors, having nothing left to remove is no failure.
  - at: 'dry: state spared: result'
    reason: A source that cannot be copied is found before anything is removed.
  - at: '*: state spared: comment'
    reason: Likewise.
  - at: '*: file spared/file: exists'
    reason: Likewise.
