"""The component that runs a tree's own Python files, and those of libraries.

    component      the exports: one request, from its start to its end
    operations     what the host can ask for, by way of `loading`, `sharing` and `requirements`
    dunders/       `__salt__` and Salt's other variables
    importable     what any file can import: `dormant`, `supplements` and the package `salt`
    tree           what can be imported from the file's own tree
    libraries/     what can be imported from the installed libraries, Salt itself among them

`saltern_sdk._system` makes `os`, `open`, `socket` and `subprocess` of the host's capabilities.
Nothing here confines a file, which can replace any of it. The host does that.
"""
