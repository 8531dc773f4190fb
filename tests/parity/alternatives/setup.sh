#!/bin/sh
for name in one two three; do echo "$name" >"/usr/local/lib/$name"; done
for group in pair manual shrinking; do
    update-alternatives --quiet --install "/usr/local/bin/$group" "$group" /usr/local/lib/one 10
    update-alternatives --quiet --install "/usr/local/bin/$group" "$group" /usr/local/lib/two 20
done
update-alternatives --quiet --set manual /usr/local/lib/one
update-alternatives --quiet --install /usr/local/bin/single single /usr/local/lib/one 10
