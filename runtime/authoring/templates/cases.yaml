# Each case runs in an empty scratch root, so these paths are not your machine's.
greets by name:
  call: __NAME__.hello
  args: {name: Salt}
  returns: Hello, Salt!

writes a greeting:
  state: __NAME__.greeted
  args: {name: world}
  given:
    /etc/motd.d/: ~
  leaves:
    /etc/motd.d/world: "Hello, world!\n"
