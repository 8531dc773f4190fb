reads quoted values:
  call: envfile.read
  args: {name: grub}
  given:
    /etc/default/grub: |
      # TIMEOUT=1
      TIMEOUT=5 # seconds
      export CMDLINE="quiet splash"
  returns: {TIMEOUT: '5', CMDLINE: quiet splash}

changes and adds, and keeps the rest:
  state: envfile.present
  args:
    name: grub
    values: {TIMEOUT: 2, CMDLINE: quiet splash, TITLE: "a b\nTIMEOUT=9"}
  given:
    /etc/default/grub: |
      # TIMEOUT=1
      TIMEOUT=5 # seconds
      export CMDLINE="quiet splash"
  leaves:
    /etc/default/grub: |
      # TIMEOUT=1
      TIMEOUT=2 # seconds
      export CMDLINE="quiet splash"
      TITLE='a b
      TIMEOUT=9'
