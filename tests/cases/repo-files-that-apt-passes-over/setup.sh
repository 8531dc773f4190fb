echo 'deb file:/repo stable main' > /etc/apt/sources.list.d/.hidden.list
