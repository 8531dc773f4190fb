useradd --create-home alice
install -d -m 777 open
chmod 755 . ..
