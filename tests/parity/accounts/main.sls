new-group:
  group.present:
    - name: web
    - gid: 3010
    - addusers: [moved]
system-group:
  group.present:
    - name: daemons
    - system: True
members:
  group.present:
    - name: crew
    - members: [kept, homeless]
renumbered:
  group.present:
    - gid: 3020
taken:
  group.present:
    - gid: 3000
gone:
  group.absent
never:
  group.absent

site:
  user.present:
    - uid: 3200
    - gid: 3010
    - groups: [old]
    - optional_groups: [daemons, nowhere]
    - home: /srv/site
    - shell: /bin/bash
    - fullname: Site owner
    - roomnumber: 12
    - password: $6$pepper$abc
    - maxdays: 90
    - expire: 30000
svc:
  user.present:
    - system: True
    - createhome: False
    - empty_password: True
moved:
  user.present:
    - groups: [web]
    - home: /home/elsewhere
    - persist_home: True
    - shell: /bin/bash
    - fullname: After
    - warndays: 3
homeless:
  user.present
kept:
  user.present:
    - groups: [old]
    - remove_groups: False
    - password: secret
    - hash_password: True
fixed:
  user.present:
    - uid: 3999
no-group:
  user.present:
    - groups: [nowhere]
comma:
  user.present:
    - fullname: a,b
leaving:
  user.absent:
    - purge: True
nobody-here:
  user.absent
