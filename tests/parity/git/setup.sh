#!/bin/sh
# A remote, and clones of it that were made before its last commit.
export GIT_AUTHOR_DATE='2024-01-01T00:00:00Z' GIT_COMMITTER_DATE='2024-01-01T00:00:00Z'
git config --system user.name Tester
git config --system user.email tester@example.org
git config --system init.defaultBranch main
git config --system safe.directory '*'
git config --system protocol.file.allow always
useradd --create-home dev

commit() {
    echo "$2" >"$1/file"
    git -C "$1" add file
    git -C "$1" commit --quiet --message "$2"
}

cd /srv || exit
git init --quiet library
commit library library
git init --quiet remote
git -C remote submodule --quiet add /srv/library
commit remote one
git -C remote tag --annotate --message first v1
git -C remote branch stable
for name in behind dirty dirty-reset diverged diverged-reset held switched pinned moved cloned-old detached-old; do
    git clone --quiet /srv/remote "$name"
done
git clone --quiet --mirror /srv/remote mirror-old
commit remote two
git -C remote tag v2
for name in edited edited-reset settings; do git clone --quiet /srv/remote "$name"; done

for name in dirty dirty-reset edited edited-reset; do echo edited >"$name/file"; done
for name in diverged diverged-reset; do commit "$name" local; done
git -C behind tag local-only
git -C moved remote set-url origin /srv/elsewhere
for name in occupied occupied-force init-force; do mkdir "$name" && touch "$name/stray"; done
for key in demo.twice demo.twice demo.kept demo.kept demo.once; do git -C settings config --add "$key" old; done
