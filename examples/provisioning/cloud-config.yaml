#cloud-config
# Put the script and the package on a server of your own, in place of packages.example.org.
packages: [curl]
write_files:
  - path: /run/stage/minion
    permissions: "0600"
    content: |
      master: salt.example.org
runcmd:
  - [curl, -fsSo, /run/bootstrap-saltern.sh, "https://packages.example.org/bootstrap-saltern.sh"]
  - [sh, /run/bootstrap-saltern.sh, -c, /run/stage, -u, "https://packages.example.org/saltern_0.1.0_amd64.deb"]
