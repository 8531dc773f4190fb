#!/bin/sh
# Two local sources of empty gems. The first is the only one that gem knows at the start.
mkdir -p /srv/main/gems /srv/other/gems
cd /srv/main/gems || exit
SOURCE_DATE_EPOCH=1700000000 ruby -rrubygems/package -e '
  %w[plain-1.0 pinned-1.0 pinned-2.0 ranged-1.0 ranged-1.5 ranged-2.0 leaving-1.0 called-1.0].each do |gem|
    Gem::Package.build(Gem::Specification.new(*gem.split("-")) { |it| it.summary = gem }, true)
  end' >/dev/null
for source in main other; do gem generate_index --quiet --directory "/srv/$source" >/dev/null; done
cp -r /srv/other /srv/old
printf ':sources:\n- file:///srv/main/\n- file:///srv/old/\n' >/root/.gemrc
gem install --quiet --no-document leaving
