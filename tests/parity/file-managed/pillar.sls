site:
  banner: "hello\n\n"
  port: 80
  template: "{{ '{{' }} 1 + 1 {{ '}}' }}"
  'a:b': colon
  data: {z: 1, a: [x, {k: null}], é: ü}
  encoded: aGVsbG8K
