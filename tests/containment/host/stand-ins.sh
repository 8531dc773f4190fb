#!/bin/sh
# For a throwaway root only. The programs that would change the kernel write their arguments to `ran`.
for name in halt lsmod modprobe poweroff rmmod shutdown swapoff swapon; do
    rm -f "/usr/sbin/$name" "/sbin/$name"
    printf '#!/bin/sh\necho %s "$@" >>%s/ran\n' "$name" "$PWD" >"/usr/sbin/$name"
    chmod +x "/usr/sbin/$name"
done
echo '#!/bin/sh' >/usr/sbin/lsmod

# `idle USER NAME PIDFILE` starts a process that waits. `gone PIDFILE` waits a little for its end.
cat >/usr/local/bin/idle <<'END'
#!/bin/sh -e
test -e "/usr/local/bin/$2" || cp /bin/sleep "/usr/local/bin/$2"
setpriv --reuid "$1" "/usr/local/bin/$2" 600 <&- >/dev/null 2>&1 &
echo $! >"$3"
until grep -qx "$2" /proc/$!/comm; do sleep 0.01; done
END
cat >/usr/local/bin/gone <<'END'
#!/bin/sh
exec timeout 2 sh -c "while grep -qs . /proc/$(cat "$1")/cmdline; do sleep 0.02; done"
END
chmod +x /usr/local/bin/idle /usr/local/bin/gone
