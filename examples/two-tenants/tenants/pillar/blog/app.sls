home: /srv/blog
site: www.blog.example
port: 8200
title: Notes from the saltern
