debian: true
packages: [git]
paths: [/srv, /home]
ignore: ['*/logs/*', '*/index', '*/objects/*', '*/ORIG_HEAD', '*/FETCH_HEAD']
also: [changes, comment]
differences:
  - at: 'dry: state mirror-old: *'
    reason: A dry run sees that a mirror is behind.
  - at: 'dry: state moved: comment'
    reason: A dry run words the fetch and the update as it does when the URL stays.
  - at: '*: file /srv/moved/.git/*'
    reason: The remote keeps its refs and what tracks it.
  - at: 'first: state demo.once: *'
    reason: Salt raises an exception after it has removed the key.
  - at: 'first: state demo.twice: *'
    reason: Salt raises an exception after it has removed the key.
  - at: '*: state detached-annotated: *'
    reason: An annotated tag stands for its commit.
  - at: 'first: state detached-no-rev: comment'
    reason: A failure lists the steps that were taken.
  - at: 'first: state behind: changes'
    reason: new_tags is a list.
  - at: 'first: state dirty-reset: changes'
    reason: new_tags is a list.
  - at: 'first: state diverged*: changes'
    reason: new_tags is a list.
  - at: 'first: state held: changes'
    reason: new_tags is a list.
  - at: 'first: state moved: changes'
    reason: new_tags is a list.
  - at: 'first: state pinned: changes'
    reason: new_tags is a list.
  - at: 'first: state switched: changes'
    reason: new_tags is a list.
  - at: 'second: state shallow-as-user: changes'
    reason: new_tags is a list.
