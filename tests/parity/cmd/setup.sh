useradd --create-home alice
echo 'export FROM_PROFILE=yes' >>/home/alice/.profile
install -d -m 777 open
chmod 755 . .. 
