gpg_passphrase: open sesame now
