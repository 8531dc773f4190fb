printf '%s\n' '[mysqld]' 'skip-name-resolve' 'port = 3306' > my.cnf
