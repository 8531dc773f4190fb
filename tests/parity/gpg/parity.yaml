debian: true
packages: [gnupg, logrotate, net-tools]
paths: [/etc/apt]
# GnuPG's own files hold times. calls.txt compares the keys in them.
ignore: ['*/*', new, 'ring.gpg*']
also: [comment, changes]
differences:
  - at: 'calls: call gpg.list_keys gnupghome=$ROOT/new*: value'
    reason: Importing a key into another keyring keeps the trust in it.
  - at: 'calls: call gpg.list_keys gnupghome=$ROOT/calls: value'
    reason: So does importing some keys of a file.
