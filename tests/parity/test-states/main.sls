quiet:
  test.succeed_without_changes
changing:
  test.succeed_with_changes:
    - names: [one, two]
failing:
  test.fail_without_changes
pillar-fits:
  test.check_pillar: [string: [root], verbose: true]
pillar-misfits:
  test.check_pillar: [present: [never], integer: root]
configured-to-fail:
  test.configurable_test_state: [result: false, changes: false]
