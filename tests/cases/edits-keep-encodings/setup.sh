printf '\357\273\277a=1\r\n#b\r\nlast' >bom
printf 'a=1\r\n#b\r\nlast' | iconv -t UTF-16 >wide
printf 'a=1\n#b\nlast\n# d\355a\n' >latin
printf 'a\r\nb\r\n' >dos
