mkdir -p orchard/DEBIAN orchard/etc/init.d
printf 'Package: orchard\nVersion: 1.0\nArchitecture: all\nMaintainer: nobody\nDescription: trees\n' >orchard/DEBIAN/control
printf '#!/bin/sh\nexit 0\n' >orchard/etc/init.d/orchard
chmod -R 755 orchard
dpkg-deb --build orchard >/dev/null
