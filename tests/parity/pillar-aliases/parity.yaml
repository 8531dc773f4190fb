also: [comment]
