export GIT_AUTHOR_NAME=a GIT_AUTHOR_EMAIL=a@example.test GIT_COMMITTER_NAME=a GIT_COMMITTER_EMAIL=a@example.test
git init -q src
cd src
mkdir lib
echo code > lib/code
git add lib
git commit -qm 1
git archive --prefix=app/ -o ../app.zip HEAD
