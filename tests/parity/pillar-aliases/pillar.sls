shared: {seen: [start]}
