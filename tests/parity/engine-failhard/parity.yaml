also: [comment, order]
