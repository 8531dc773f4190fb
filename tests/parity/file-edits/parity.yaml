also: [changes, comment]
differences:
  - at: '*: state *-fails-*: comment'
    reason: A failure names its cause in our own words, with no traceback.
  - at: 'dry: state key-*: comment'
    reason: The predicted diff is in changes, and not repeated in the comment.
  - at: '*: state append-new: changes'
    reason: The diff has no stray blank lines.
  - at: '*: state append-sources: changes'
    reason: The diff has no stray blank lines.
  - at: 'first: state append-missing: changes'
    reason: The diff has no stray blank lines.
  - at: '*: state key-prune: changes'
    reason: Pruned lines are listed in the file's order.
  - at: 'second: state line-start: changes'
    reason: Of two equal lines, the diff marks the other as new.
  - at: '*: state patch-f*: keys'
    reason: No patch program runs, so there is no pid, and its log is shorter.
  - at: '*: state patch-f*: changes'
    reason: No patch program runs, so there is no pid, and its log is shorter.
  - at: '*: file patch-file.orig: exists'
    reason: A hunk that fits at an offset leaves no copy of the old file.
  - at: '*: state key-indented: changes'
    reason: A key keeps its indentation.
  - at: '*: file key-indented: contents'
    reason: Likewise.
