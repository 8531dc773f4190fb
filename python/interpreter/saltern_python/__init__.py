"""The component that runs a tree's own Python files.

    component      the exports: one request, from its start to the end of the "process"
    operations     what the host can ask for, by way of `loading`, `sharing` and `requirements`
    dunders/       `__salt__` and Salt's other variables
    library        what can be imported, with `supplements` and the package `salt` beside this one
    tree           what can be imported from the file's own tree

`os`, `open` and `subprocess` are made of the host's capabilities by `saltern_sdk._system`.

Nothing here confines a file, which can replace any of it. The host does that.
"""
