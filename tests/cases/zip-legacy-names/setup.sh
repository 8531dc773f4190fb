python3 - <<'END'
import os, zipfile

path = os.environ["STATES"] + "/docs.zip"
with zipfile.ZipFile(path, "w") as archive:
    for name, text in {"docs/": "", "docs/Men?.txt": "legacy\n", "docs/☃.txt": "modern\n"}.items():
        member = zipfile.ZipInfo(name)
        member.create_system = 0
        member.external_attr = 0x20 if text else 0x10
        archive.writestr(member, text, zipfile.ZIP_DEFLATED if text else zipfile.ZIP_STORED)
# zipfile writes every name in ASCII or UTF-8.
data = open(path, "rb").read().replace(b"Men?", "Menü".encode("cp437"))
open(path, "wb").write(data)
END
