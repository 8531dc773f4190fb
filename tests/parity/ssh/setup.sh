for user in ann bob cat dan; do useradd --create-home $user; done
useradd --no-create-home homeless
for user in bob cat; do
    install -d -o $user -g $user -m 700 /home/$user/.ssh
    install -o $user -g $user -m 640 "$STATES/team.keys" /home/$user/.ssh/authorized_keys
done
mkdir /etc/ssh/keys
cat >/etc/ssh/ssh_known_hosts <<END
# Ours
changed.example ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA
hashed.example ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB
END
printf 'gone.example,192.0.2.1 ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA\nstays.example ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB\n' >plain
cp plain hashed
ssh-keygen -q -H -f hashed 2>/dev/null
mv hashed /tmp/hashed
rm hashed.old
echo 'ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA' >/etc/ssh/ssh_host_ed25519_key.pub
