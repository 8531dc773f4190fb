#!jinja|toml
[[motd."file.managed"]]
name = "{{ pillar.root }}/motd"
[[motd."file.managed"]]
contents = ["one", "two"]
