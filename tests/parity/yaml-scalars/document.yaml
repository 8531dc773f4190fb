base: &base {port: 80, tls: no}
site:
  tls: yes
  <<: *base
  hosts: &hosts [a.example, b.example]
again: *hosts
literal: |
  two
    lines
folded: >-
  one
  line
long: A sentence that is long enough to be folded by the emitter, which breaks its lines at the eightieth column or so.
under_indented: [a,
b]
nested: [[1, 2], [], {k: [{}]}]
