printf '%s\n' 'server:' '  port: 80' '  host: any' > app.yml
