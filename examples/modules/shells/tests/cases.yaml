adds a shell after the others:
  state: shells.present
  args: {name: /usr/local/bin/fish}
  given:
    /etc/shells: "# Login shells\n/bin/sh"
    /usr/local/bin/fish: ''
  changes: {added: /usr/local/bin/fish}
  leaves:
    /etc/shells: "# Login shells\n/bin/sh\n/usr/local/bin/fish\n"

leaves a listed shell alone:
  state: shells.present
  args: {name: /bin/sh}
  given:
    /etc/shells: "/bin/sh\n"
  changes: {}

refuses a shell that is not there:
  state: shells.present
  args: {name: /opt/missing}
  fails: is not the path of a program
  leaves:
    /etc/shells: ~
