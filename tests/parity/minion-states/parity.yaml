differences:
  - at: 'dry: state *ly*: result'
    reason: A dry run that would change the schedule has no result yet, where Salt's says True.
  - at: 'dry: state twice timed: *'
    reason: A dry run tells of a job that cannot be added.
  - at: 'dry: state memusage: *'
    reason: Without a daemon, Salt's beacon states raise an exception.
  - at: '*: state no beacon to *: result'
    reason: Without a daemon, Salt's beacon states raise an exception.
