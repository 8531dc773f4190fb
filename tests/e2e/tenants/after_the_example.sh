# What else the example's two actions must do, on the host that it leaves.
# shellcheck shell=sh
set -x
blog() { saltern call --tenant blog "$@"; }
page() { curl -fsS --cacert /etc/pki/tenants/ca.crt --resolve "$1:443:127.0.0.1" "https://$1/"; }
soon() { for _ in $(seq 20); do "$@" && return; sleep 0.1; done; false; }
fails() { ! "$@"; }
unit=tenant.blog.web.service
test "$(ps -o user= -p "$(systemctl show --value -p MainPID $unit)")" = blog
test "$(systemctl is-enabled $unit)" = enabled

# A plan sees that nothing is left to do, and that a key does not fit.
saltern plan --tenant blog
saltern plan --tenant blog mistakes.site | grep 'does not take this certificate'

# A name that would keep nginx from starting is never in place.
long=$(printf %060d 0).blog.example
blog action.apply site "$long" port=8200 certificate=/srv/blog/site.crt key=/srv/blog/site.key | grep 'may be too long'
fails sh -c 'saltern journal --path /etc/nginx/sites-enabled | grep "write.*000000"'
test -z "$(find /etc/nginx -name '*000000*' -o -name '.trial*')"

# A service that never starts leaves nothing behind.
fails blog action.apply service broken program=/srv/blog/bin/none port=8201
test -z "$(find /etc/systemd -name '*broken*')$(systemctl list-units --all --no-legend '*broken*')"
# One that did run, runs again.
fails blog action.apply service web program=/srv/blog/bin/none port=8200
soon page www.blog.example
# So it does after an atomic run that broke its program.
sed -i 's/exec busybox/exit 1 #/' /srv/tenants/blog/states/app.sls
fails blog state.apply atomic=True
soon page www.blog.example

# nginx has its own copies.
echo broken >/srv/blog/site.crt
ln -sf /srv/shop/site.key /srv/blog/site.key
systemctl restart nginx
page www.blog.example

blog action.remove site www.blog.example
blog action.remove service web
soon fails page www.blog.example
test -z "$(find /etc/nginx /etc/systemd -name '*blog*')$(pgrep -u blog busybox)"
page www.shop.example
