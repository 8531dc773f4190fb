for name in fresh up down reloaded restarted boots stays hidden shown calls; do
    cat >"/etc/systemd/system/$name.service" <<UNIT
[Service]
ExecStartPre=/bin/sh -c 'echo start >>$PWD/$name.log'
ExecStart=/bin/sleep infinity
ExecReload=/bin/sh -c 'echo reload >>$PWD/$name.log'
[Install]
WantedBy=multi-user.target
UNIT
done
printf '[Service]\nType=oneshot\nExecStart=/bin/false\n' >/etc/systemd/system/broken.service
rm /etc/systemd/system/hidden.service /etc/systemd/system/shown.service
systemctl daemon-reload
systemctl mask --quiet shown
systemctl enable --quiet down stays
systemctl start up down reloaded restarted
