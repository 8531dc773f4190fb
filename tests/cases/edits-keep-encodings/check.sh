# Every edit keeps a file's byte order mark, encoding and line ends, unless its pattern is about them.
converged
printf '\357\273\277top\r\na=é\r\nb2\r\nc\r\nlast\r\nz\r\n' | cmp - bom
printf 'top\r\na=é\r\nb2\r\nc\r\nlast\r\nz\r\n' | iconv -f UTF-8 -t UTF-16 | cmp - wide
printf 'top\na=é\nb2\nc\nlast\n# d\355a\nz\n' | cmp - latin
printf 'a\nb\n' | cmp - dos
