staff: postgres_group.present

clerk:
  postgres_user.present:
    - password: sesame
    - encrypted: scram-sha-256
    - groups: staff

shop:
  postgres_database.present:
    - owner: clerk

stock:
  postgres_schema.present:
    - dbname: shop
    - owner: clerk

pgcrypto:
  postgres_extension.present:
    - maintenance_db: shop

staff-may-enter:
  postgres_privileges.present:
    - name: staff
    - object_name: shop
    - object_type: database
    - privileges: [CONNECT]

former-clerk: postgres_user.absent

blog:
  mysql_database.present:
    - character_set: utf8mb4

author:
  mysql_user.present:
    - host: localhost
    - password: sesame

author-may-write:
  mysql_grants.present:
    - grant: SELECT, INSERT
    - database: blog.*
    - user: author

old_blog: mysql_database.absent

rewrite: apache_module.enabled
status: apache_module.disabled
serve-cgi-bin: apache_conf.disabled
000-default: apache_site.disabled

/etc/apache2/sites-available/shop.conf:
  apache.configfile:
    - config:
        - VirtualHost:
            this: '*:80'
            ServerName: [shop.test]
            DocumentRoot: /var/www/html

shop-site:
  apache_site.enabled:
    - name: shop

motto:
  redis.string:
    - value: Worth its salt

stale: redis.absent
