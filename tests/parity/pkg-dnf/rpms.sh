# Turns a Debian root into one of dnf's family, and defines `rpm_package` and `publish` to fill /srv/repo.
mkdir -p /srv/repo /etc/rpm /etc/yum.repos.d /etc/dnf/vars
echo '%_dbpath /var/lib/rpm' >/etc/rpm/macros
echo 9 >/etc/dnf/vars/releasever
# This plugin would copy each package into a repository that demands signatures.
printf '%s\n' '[main]' enabled=0 >/etc/dnf/plugins/local.conf
rm -f /etc/os-release /etc/debian_version
printf '%s\n' 'NAME="Rocky Linux"' ID=rocky 'ID_LIKE="rhel fedora"' VERSION_ID=9.4 | tee /usr/lib/os-release >/etc/os-release
printf '%s\n' '[local]' name=local baseurl=file:///srv/repo gpgcheck=0 >/etc/yum.repos.d/local.repo

# rpm_package NAME VERSION [TAG...]: a package with one file.
rpm_package() {
    name=$1 version=$2 spec=$(mktemp)
    shift 2
    printf '%s\n' "Name: $name" "Version: $version" 'Release: 1' 'Summary: demo' 'License: none' 'BuildArch: noarch' "$@" \
        %description %install "mkdir -p %{buildroot}/usr/share/demo; echo $version >%{buildroot}/usr/share/demo/$name" \
        %files "/usr/share/demo/$name" >"$spec"
    rpmbuild --quiet -bb -D '_rpmdir /srv/repo' -D '__os_install_post %nil' "$spec" >/dev/null 2>&1
}

publish() {
    createrepo_c --quiet /srv/repo
}
