team: {name: Shop, members: [{ann: admin}, bo]}
