several:
  pip.installed:
    - pkgs: [plain, 'pinned >= 1, < 2', mixed.case, /srv/wheels/direct-1.0-py3-none-any.whl]
    - bin_env: /srv/env

rising:
  pip.installed:
    - upgrade: true
    - pip_bin: /srv/env/bin/pip

from-file:
  pip.installed:
    - requirements: salt://requirements.txt
    - bin_env: /srv/env/bin/python

unknown:
  pip.installed:
    - bin_env: /srv/env

plain=1.0:
  pip.installed:
    - bin_env: /srv/env

no-environment:
  pip.installed:
    - bin_env: /srv/wheels

leaving:
  pip.removed:
    - bin_env: /srv/env

everything:
  pip.uptodate:
    - bin_env: /srv/stale

removed-from-nowhere:
  pip.removed:
    - bin_env: /srv/wheels

updated-nowhere:
  pip.uptodate:
    - bin_env: /srv/wheels

/srv/env:
  virtualenv.manage

/srv/made:
  virtualenv.managed:
    - venv_bin: /usr/bin/python3
    - requirements: salt://requirements.txt
    - pip_pkgs: [plain]

/proc/impossible:
  virtualenv.managed:
    - venv_bin: /usr/bin/python3

ls -d /srv/*/lib/*/site-packages/*.dist-info >/srv/seen/packages:
  cmd.run
