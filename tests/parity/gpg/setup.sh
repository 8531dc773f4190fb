useradd -m carol
cp "$STATES"/*.asc .
sed s/hello/hullo/ hello.asc >forged.asc
for home in full calls; do
  mkdir -m 700 $home
  gpg -q --batch --homedir $home --no-autostart --import team.asc
done
