app:
  port: 8080
  city: Zürich
  names:
    - 東京
    - "São Paulo"
