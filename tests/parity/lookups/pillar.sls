app: {port: 2, hosts: [pillar], user: {name: shop}}
