groupadd -g 3000 old
groupadd -g 3001 crew
groupadd -g 3002 gone
groupadd -g 3003 renumbered
useradd -u 3100 -m -G old -c 'Before,1' moved
useradd -u 3101 -m leaving
useradd -u 3102 -M homeless
# shellcheck disable=SC2016 # a hash, not an expansion
useradd -u 3103 -m -G crew -p '$6$pepper$old' kept
useradd -u 3104 -m fixed
