"""`archive.extracted` with what real tools make, judged by GNU tar and unzip."""

import os

from rig import State, describe, main, run, same

GIT = "git -c user.name=a -c user.email=a@example.test"
COMMIT = f"git init -q . && git add app && {GIT} commit -qm 1 && git archive"
TARFILE = """python3 -c 'import sys, tarfile
with tarfile.open(sys.argv[1], "w:{}", format=tarfile.{}_FORMAT) as archive: archive.add("app")' $OUT"""
LAUNCHER = "printf '#!/bin/sh\\nexec java -jar \"$0\"\\n' | cat - plain.zip > $OUT"
# After the first archive is made, a file changes and a link becomes a file.
CHANGE = "echo later > app/README && chmod 600 app/README && rm app/latest && echo file > app/latest"

# Each command packs `app` into $OUT. Beside it are the things that the tool or the format cannot hold.
TARS = {
    **{f"tar --format={form} -cf $OUT app": "" for form in ["gnu", "oldgnu", "posix"]},
    **{f"tar --format={form} -cf $OUT app": "long" for form in ["ustar", "v7"]},
    **{f"tar --format={form} --sparse -cf $OUT app": "" for form in ["gnu", "oldgnu"]},
    **{f"tar --format=posix --sparse --sparse-version={it} -cf $OUT app": "" for it in ["0.0", "0.1", "1.0"]},
    **{f"tar --{packer} -cf $OUT app": "" for packer in ["gzip", "bzip2", "xz", "lzma", "zstd"]},
    **{
        f"tar -cf all app && for part in 'head -c 2048' 'tail -c +2049'; do $part all | {packer}; done > $OUT": ""
        for packer in ["gzip", "bzip2", "xz", "zstd"]
    },
    **{f"tar --{packer} -cf $OUT app && truncate -s %10240 $OUT": "" for packer in ["gzip", "bzip2", "xz"]},
    "tar -cf - app | xz --format=lzma > $OUT": "",
    "tar -cf - app | pzstd -q > $OUT": "",
    "tar -b 1 -cf $OUT ./app": "",
    "tar -b 256 -czf $OUT app": "",
    "tar --label=backup -cf $OUT app": "",
    "tar --format=posix --pax-option=comment=global -cf $OUT app": "",
    "tar -cf $OUT app app/bin app/README": "",
    "find app -depth -print0 | tar --null --no-recursion -T - -cf $OUT": "",
    "find app ! -type d -print0 | tar --null -T - -cf $OUT": "",
    f"tar -cf $OUT app && {CHANGE} && tar -rf $OUT app/README app/latest": "",
    f"tar -cf $OUT app && {CHANGE} && tar -cf more app && tar -Af $OUT more": "",
    "bsdtar -cf $OUT app": "",
    "bsdtar --format=pax -cf $OUT app": "",
    "bsdtar --format=gnutar -cf $OUT app": "",
    **{f"bsdtar --{packer} -cf - app | cat > $OUT": "" for packer in ["gzip", "bzip2", "xz"]},
    "bsdtar --zstd -cf $OUT app": "",
    f"{COMMIT} --format=tar HEAD > $OUT": "",
    f"{COMMIT} --format=tar.gz --prefix=v1/ HEAD > $OUT": "",
    TARFILE.format("gz", "PAX"): "",
    TARFILE.format("xz", "GNU"): "",
    TARFILE.format("bz2", "USTAR"): "long",
}
ZIPS = {
    **{f"zip -qry {flag} $OUT app": "" for flag in ["-9", "-0", "-D", "-X", "-fz", "-Z bzip2"]},
    "zip -qry - app | cat > $OUT": "",
    "zip -qry $OUT app && echo a comment | zip -qz $OUT": "",
    f"zip -qry $OUT app && {CHANGE} && zip -qry $OUT app": "",
    "zip -qrk $OUT app/bin app/README": "",
    f"zip -qry plain.zip app && {LAUNCHER}": "",
    f"zip -qry plain.zip app && {LAUNCHER} && zip -qA $OUT": "",
    "bsdtar --format=zip -cf $OUT app": "bytes",
    "bsdtar --format=zip -cf - app | cat > $OUT": "bytes",
    "fastjar -cf $OUT app": "bytes links unicode",
    "fastjar -c0Mf $OUT app": "bytes links unicode",
    f"{COMMIT} --format=zip HEAD > $OUT": "bytes",
    "python3 -m zipfile -c $OUT app": "bytes links",
    "python3 -m zipapp app -m main:run -p /usr/bin/python3 -c -o $OUT": "bytes links",
}


def plant(sample, without):
    app = sample.folder / "source/app"
    names = ["README", "bin/run", "lib/two words", "lib/.hidden", "-dash", "d" * 60 + "/" + "f" * 60]
    names += ["lib/café ☃"] * ("unicode" not in without) + ["lib/caf\udce9"] * ("bytes" not in without)
    names += ["/".join(["deep" * 20] * 3) + "/" + "n" * 120] * ("long" not in without)
    if "long" in without:
        names[5] = "d" * 40 + "/" + "f" * 40
    for name in names:
        path = app / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(sample.randbytes(sample.choice([0, 1, 511, 512, 513, 5000])))
        path.chmod(sample.choice([0o644, 0o644, 0o755, 0o600, 0o444, 0o664, 0o750]))
    (app / "empty").mkdir()
    for folder in "empty", "lib":
        (app / folder).chmod(sample.choice([0o755, 0o700, 0o775, 0o555]))
    if "special" not in without:
        (app / "bin/run").chmod(sample.choice([0o755, 0o4755, 0o2755]))
        (app / "empty").chmod(sample.choice([0o1777, 0o2775, 0o750]))
    # More than four islands need a further header in GNU's format.
    for name, islands in ("disk.img", sample.choice([1, 3, 7, 30])), ("hole.img", 0):
        with open(app / name, "wb") as sparse:
            for number in range(islands):
                sparse.seek(number * 16384 + sample.choice([0, 8192]))
                sparse.write(sample.randbytes(sample.randint(1, 600)))
            sparse.truncate(sparse.tell() + sample.choice([0, 20000, 65536]))
    os.link(app / "bin/run", app / "bin/again")
    if "links" not in without:
        links = {"latest": "bin/run", "libs": "lib", "zone": "/usr/share/zoneinfo/UTC", "bin/out": "../../../elsewhere"}
        for name, target in (links | ({} if "long" in without else {"far": "x/" * 70 + "y"})).items():
            (app / name).symlink_to(target)
    return app.parent


def tree(top):
    """Each entry's kind, mode, and bytes or target, and the first name of its inode."""
    first = {}
    names = sorted(str(path.relative_to(top)) for path in top.rglob("*"))
    return {name: (first.setdefault((top / name).lstat().st_ino, name), *describe(top / name)) for name in names}


def unpacked(command, without, is_zip):
    def kind(sample):
        # unzip drops setuid, setgid and sticky bits.
        source = plant(sample, without + " special" * is_zip)
        # GNU tar knows these two only by the name.
        suffix = ".lzma" * ("format=lzma" in command) + ".zst" * ("pzstd" in command)
        name = "app.zip" if is_zip else "app.tar" + suffix
        archive, ours, theirs = (sample.folder / name for name in [name, "ours", "theirs"])
        run("sh", "-ec", command, cwd=source, env=os.environ | {"OUT": str(archive)})
        theirs.mkdir()
        if is_zip:
            # It warns of a launcher.
            run("unzip", "-q", archive, cwd=theirs, codes=(0, 1))
        else:
            run("tar", "-xf", archive, cwd=theirs)
        sample.watched = [ours]
        yield State("archive.extracted", ours, source=archive, enforce_toplevel=False)
        assert tree(theirs)
        same(tree(ours), tree(theirs))

    kind.__name__ = command
    return kind


KINDS = [unpacked(*maker, makers is ZIPS) for makers in (TARS, ZIPS) for maker in makers.items()]
main(*KINDS, count=len(KINDS))
