ordered: {z: 1, a: {y: 1, b: 2}}
