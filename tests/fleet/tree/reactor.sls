mark:
  local.cmd.run:
    - tgt: {{ data.id }}
    - arg: ['touch {{ opts.root_dir }}/reacted-to-{{ tag.split("/")[-1] }}-of-{{ data.id }}']
