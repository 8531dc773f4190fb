"""The component that runs a tree's own Python files. `../README.md` has the map."""
