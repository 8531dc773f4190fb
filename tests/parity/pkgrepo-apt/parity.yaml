debian: true
packages: [debconf-utils, gpg]
paths: [/etc/apt, /var/cache/debconf/config.dat]
also: [comment]
differences:
  - at: '*: state cleaned: keys'
    reason: Dropping other sources from the file is reported as a change.
  - at: 'dry: state paragraph: keys'
    reason: Salt takes a missing Signed-By for a change from None to nothing.
  - at: 'second: state paragraph: comment'
    reason: A deb822 source that is as it should be is left alone.
  - at: 'second: state deb822: comment'
    reason: A deb822 source that is as it should be is left alone.
  - at: 'dry: state unsigned: *'
    reason: A dry run predicts the failure.
  - at: '*: state no-answers: comment'
    reason: The comment names the file that is missing.
