printf '%s\n' '[mysqld]' 'skip-grant-tables' 'port = 3306' 'socket =' > my.cnf
