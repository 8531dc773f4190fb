# `build` lays the files out, and defines the macros that start with saltern_.
%global debug_package %{nil}
%global __os_install_post %{nil}
%global _build_id_links none

Name: saltern-python
Version: %{saltern_version}
Release: 1
Summary: %{saltern_summary}
License: Apache-2.0 AND Python-2.0.1 AND MIT AND BSD-3-Clause
# The code is an ELF file, but it links to nothing, and fits only the version that compiled it.
AutoReqProv: no
Requires: saltern = %{version}-%{release}

%description
%{saltern_summary}.

%install
cp -a %{saltern_tree}/. %{buildroot}

%files
/usr/lib/saltern
%doc /usr/share/doc/saltern-python
