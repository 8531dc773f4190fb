# A header that is followed by a comment still starts a section, so an edit of the section above leaves it alone.
converged
[ "$(grep -v '^$' my.cnf | tr '\n' '|')" = '[client]|port = 4000|[mysqld] # the server|port = 3306|' ]
