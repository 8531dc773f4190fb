# Changing a line that someone added with a tab to Debian's smb.conf keeps the stock lines below it.
converged
grep -q 'create mode = 0640' smb.conf
grep -q 'comment = Home Directories' smb.conf
grep -c '^[[:space:]]*browseable = no' smb.conf | cmp - count
