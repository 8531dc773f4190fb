# A bare Ed25519 key without enc is not relabelled ssh-rsa, which sshd would refuse: the line that worked still works.
holds "$FIRST" '.local | type == "object"'
ssh-keygen -l -f keys
