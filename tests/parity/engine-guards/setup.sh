touch there
