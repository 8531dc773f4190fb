shop:
  host: shop.example
  port: 8443
  database:
    user: shop
    password: not-a-real-password
