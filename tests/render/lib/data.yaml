a: {{ 1 + 1 }}
z: [x, 0644]
b: {{ tplfile }}
