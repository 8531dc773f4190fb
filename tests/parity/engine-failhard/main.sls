changed: test.succeed_with_changes
listener:
  test.nop:
    - listen: [changed]
tolerated:
  test.fail_without_changes:
    - failhard: False
fatal: test.fail_without_changes
never: test.nop
