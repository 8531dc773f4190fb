plain:
  gem.installed:
    - rdoc: false
    - ri: false

pinned:
  gem.installed:
    - version: '1.0'

ranged:
  gem.installed:
    - version: < 2.0

unknown:
  gem.installed

leaving:
  gem.removed:
    - gem_bin: /usr/bin/gem

file:///srv/other/:
  gem.sources_add

file:///missing/:
  gem.sources_add

file:///srv/old/:
  gem.sources_remove

no-program:
  gem.removed:
    - gem_bin: /missing/gem

file:///srv/main/:
  gem.sources_remove:
    - user: nosuchuser
