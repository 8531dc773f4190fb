port: 80
name: {{ 1 + 1 }}
users: [{name: ann, uid: 2, admin: true}, {name: bob, uid: 1}]
