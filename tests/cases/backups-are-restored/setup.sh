echo first >conf
chmod 640 conf
