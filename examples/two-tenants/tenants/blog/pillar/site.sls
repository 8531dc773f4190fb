title: Notes from the saltern
