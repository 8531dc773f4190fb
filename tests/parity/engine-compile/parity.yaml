differences:
  - at: 'calls: call state.show_highstate: failed'
    reason: Salt takes the list of exclusions for a failed state.
  - at: 'calls: call state.sls_exists nothing: failed'
    reason: False is an answer, and no compiler error.
