# A home folder that is made for a user who exists has the HOME_MODE of login.defs, as useradd's has.
holds "$FIRST" '.local | all(.[]; .result == true)'
[ "$(stat -c '%a %U' /home/acct2)" = '700 acct2' ]
