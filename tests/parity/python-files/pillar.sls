include: [prices]
shop: {port: 8443, goods: [salt, pepper]}
