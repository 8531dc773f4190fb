"""`salt.ext.six` is `six`, by way of `saltern_python.importable`."""
