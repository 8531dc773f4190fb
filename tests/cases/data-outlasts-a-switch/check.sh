# The first change takes over what a Python minion stored, but for its mine, into a private file with a version.
converged
holds stored '. == {format: 1, entries: [["colour", "blue"], ["size", 3]]}'
mode stored 600
