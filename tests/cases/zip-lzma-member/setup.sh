python3 - <<'END'
import os, zipfile

with zipfile.ZipFile(os.environ["STATES"] + "/app.zip", "w") as archive:
    archive.writestr("app/", "")
    archive.writestr("app/lib.txt", "lib\n", zipfile.ZIP_LZMA)
END
