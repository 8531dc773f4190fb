db-package: pkg.installed
db-schema:
  cmd.run:
    - require: [db-package]
    - order: -2
