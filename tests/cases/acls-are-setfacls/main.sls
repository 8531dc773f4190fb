{% set root = pillar.root ~ '/ours' %}
tree:
  acl.present: [name: {{ root }}/tree, acl_type: user, acl_name: daemon, perms: rX, recurse: true]
inherited:
  acl.list_present: [name: {{ root }}/tree, acl_type: 'd:g', acl_names: [adm, '4242'], perms: rwX, recurse: true]
forced:
  acl.present: [name: {{ root }}/forced, acl_type: user, acl_name: daemon, perms: 6, force: true]
masked:
  acl.present: [name: {{ root }}/masked, acl_type: user, acl_name: daemon, perms: rw]
