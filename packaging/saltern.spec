# `build` lays the files out, and defines the macros that start with saltern_.
%global debug_package %{nil}
%global __os_install_post %{nil}
%global _build_id_links none

Name: saltern
Version: %{saltern_version}
Release: 1
Summary: %{saltern_summary}
License: Apache-2.0

%description
%{saltern_summary}.

%install
cp -a %{saltern_tree}/. %{buildroot}

%post -f %{saltern_packaging}/postinst

%preun -f %{saltern_packaging}/prerm

%files
/usr/bin/*
/usr/lib/systemd/system/*
/usr/share/bash-completion/completions/*
/usr/share/fish/vendor_completions.d/*
/usr/share/man/man1/*
/usr/share/saltern
/usr/share/zsh/site-functions/*
%doc /usr/share/doc/saltern
