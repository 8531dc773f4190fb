# What scripts look for in Salt's comments is in ours too.
state "$FIRST" no-source '.comment | test("Local file source .*/none does not exist")'
state "$FIRST" no-patch '.comment | startswith("Unable to manage file: Source file")'
state "$FIRST" rejected '.comment | test("saving rejects to file .*/rejects")'
state "$FIRST" no-time '.comment | test("must be integers")'
grep -q 'Could not create file.*Parent directory not present' "$FIRST"
state "$FIRST" backed-up '.changes[][] | (.comment | test("would be backed up")) and (.changes.forced | test("would be removed"))'
