printf '[receive]\nautogc = false\n\tdenyDeletes = true\n\tdenyNonFastForwards = true\n' > config
