"""The `x509` states on a file that holds a key, certificates and parameters, judged by openssl."""

import re

from rig import ROOT, State, main, run, same, text_of

EC = "-algorithm EC -pkeyopt ec_paramgen_curve:P-256"


def openssl(line, text=""):
    return run("openssl", *line.split(), input=text.encode())


def certificate(key, name):
    (ROOT / "key").write_text(key)
    return openssl(f"req -x509 -key key -subj /CN={name} -days 2")


RSA = openssl("genpkey -algorithm RSA")
# PKCS #8, and the older forms, of which EC's has its parameters in front.
KEYS = [RSA, openssl("pkey -traditional", RSA), openssl(f"genpkey {EC}"), openssl("ecparam -name prime256v1 -genkey")]
CERTIFICATES = {key: certificate(key, "old.test") for key in KEYS}
CHAIN = certificate(KEYS[2], "ca.test")
DH = openssl("genpkey -genparam -algorithm DH -pkeyopt group:ffdhe2048")


def blocks(text, label):
    return re.findall(rf"-----BEGIN [A-Z ]*{label}-----.*?-----END [A-Z ]+-----", text, re.DOTALL)


def bundle(sample):
    key = sample.choice(KEYS)
    certificates = CERTIFICATES[key] + sample.choice(["", CHAIN])
    parts = [key, certificates, *sample.some([DH], 0, 1)]
    sample.shuffle(parts)
    notes = ["", "", "\n", "# a note\n", "Bag Attributes\n    localKeyID: 01 02\nsubject=CN = old.test\n"]
    path = sample.write("bundle.pem", "".join(sample.choice(notes) + part for part in parts).splitlines())
    path.chmod(0o600)
    return path, key, text_of(path)


def renewed(sample):
    path, key, before = bundle(sample)
    chain = [CHAIN] * (CHAIN.strip() in before)
    yield State(
        "x509.certificate_managed", path, signing_private_key=path, CN="new.test", days_valid=365, append_certs=chain
    )
    same(openssl(f"x509 -in {path} -noout -subject -pubkey"), "subject=CN = new.test\n" + openssl("pkey -pubout", key))
    same(openssl(f"pkey -in {path}"), openssl("pkey", key))
    same(blocks(text_of(path), "CERTIFICATE")[1:], blocks(before, "CERTIFICATE")[1:])
    same(blocks(text_of(path), "PARAMETERS"), blocks(before, "PARAMETERS"))
    same(path.stat().st_mode & 0o777, 0o600)


def rekeyed(sample):
    path, _, before = bundle(sample)
    yield State("x509.private_key_managed", path, algo="ed25519")
    assert openssl(f"pkey -in {path} -noout -text").startswith("ED25519")
    same(len(blocks(text_of(path), "PRIVATE KEY")), 1)
    same(openssl(f"crl2pkcs7 -nocrl -certfile {path}"), openssl("crl2pkcs7 -nocrl -certfile /dev/stdin", before))
    same(blocks(text_of(path), "DH PARAMETERS"), blocks(before, "DH PARAMETERS"))


main(renewed, renewed, rekeyed, count=18)
