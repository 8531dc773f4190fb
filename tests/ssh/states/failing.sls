refused: test.fail_with_changes
