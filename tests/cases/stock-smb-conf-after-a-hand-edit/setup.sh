sed 's/^\[homes\]$/&\n\tcreate mode = 0600/' /usr/share/samba/smb.conf > smb.conf
grep -c '^ *browseable = no' smb.conf > count
