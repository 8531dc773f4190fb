echo 'deb http://a.invalid/debian stable main contrib non-free' > /etc/apt/sources.list.d/case-base.list
