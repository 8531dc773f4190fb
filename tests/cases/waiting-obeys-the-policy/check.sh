# What a loop, its condition or test.try calls is bound by the policy, and a denial is not taken for a closed port.
state "$FIRST" listed-port .result
for id in other-port other-function in-the-condition tried; do
  state "$FIRST" $id '.result == false and (.comment | contains("Denied by policy"))'
done
[ ! -e touched ]
