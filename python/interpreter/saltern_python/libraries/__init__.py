"""The installed libraries, as far as the host shows them to this interpreter.

folder       their files, as a folder that can be read
importing    importing from there
real_salt    Salt's own package, in place of the small one that is built in
"""



