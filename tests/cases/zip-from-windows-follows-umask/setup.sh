python3 - <<'END'
import os, zipfile

with zipfile.ZipFile(os.environ["STATES"] + "/site.zip", "w") as archive:
    for name, text in {"site/": "", "site/index.html": "page\n", "site/css/": "", "site/css/a.css": "a\n"}.items():
        member = zipfile.ZipInfo(name)
        member.create_system = 0
        member.external_attr = 0x20 if text else 0x10
        archive.writestr(member, text, zipfile.ZIP_DEFLATED if text else zipfile.ZIP_STORED)
END
