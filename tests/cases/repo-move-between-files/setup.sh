echo 'deb http://a.invalid/debian stable main' > /etc/apt/sources.list.d/case-old.list
