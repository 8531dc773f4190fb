# A failing command that begins with a secret variable, in a state with no_log, leaves no secret in the log.
state "$FIRST" login '.result == false'
lacks tok-5d1f0c ../log
