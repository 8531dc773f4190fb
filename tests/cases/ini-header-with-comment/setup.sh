printf '%s\n' '[client]' 'port = 3306' '' '[mysqld] # the server' 'port = 3306' > my.cnf
