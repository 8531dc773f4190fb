part-named:
  test.succeed_with_changes:
    - name: a name
part-several:
  test.succeed_with_changes:
    - names: [first, second, third]
