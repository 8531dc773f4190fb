echo '{"serial": 12345678901234567890123, "level": "info"}' > app.json
