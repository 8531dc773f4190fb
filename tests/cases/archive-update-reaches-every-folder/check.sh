# source_hash_update unpacks a changed archive again: a local one too, and into each folder that has it.
[ "$FIRST_RC$SECOND_RC" = 00 ]
for folder in local one other; do [ "$(cat "$folder/app/version")" = 2 ]; done
state "$SECOND" steady '.changes == {} and .warnings == null'
