printf '%s\n' '# rules' 'minlen = 8' 'retry = 3' > quality.conf
