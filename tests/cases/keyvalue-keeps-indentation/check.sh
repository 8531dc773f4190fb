# Setting an indented key keeps its indentation.
converged
printf '%s\n' 'server:' '  port: 8080' '  host: any' | cmp - app.yml
