quiet:
  test.succeed_without_changes
changing:
  test.succeed_with_changes:
    - names: [one, two]
failing:
  test.fail_without_changes
