export GIT_AUTHOR_NAME=a GIT_AUTHOR_EMAIL=a@example.test GIT_COMMITTER_NAME=a GIT_COMMITTER_EMAIL=a@example.test
git init -q -b main origin
(cd origin && echo 1 > f && git add f && git commit -qm 1 && git tag v1)
git clone -q origin site
echo mine > site/settings
(cd origin && echo sample > settings && git add settings && git commit -qm 2 && git tag v2)
