#!/bin/sh
# Wheels of empty packages, which are all that pip can find, and two environments.
mkdir -p /srv/wheels /srv/seen
python3 - <<'PYTHON'
import zipfile

for wheel in "plain-1.0 pinned-1.0 pinned-2.0 rising-1.0 rising-2.0 leaving-1.0 Mixed_Case-1.0 listed-1.0 direct-1.0".split():
    name, version = wheel.split("-")
    with zipfile.ZipFile(f"/srv/wheels/{wheel}-py3-none-any.whl", "w") as archive:
        archive.writestr(f"{wheel}.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
        archive.writestr(f"{wheel}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr(f"{wheel}.dist-info/RECORD", "")
PYTHON
printf '[global]\nno-index = true\nfind-links = /srv/wheels\n' >/etc/pip.conf
python3 -m venv /srv/env
/srv/env/bin/pip install --quiet rising==1.0 leaving
cp -a /srv/env /srv/stale
