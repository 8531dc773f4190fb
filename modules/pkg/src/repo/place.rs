//! Putting one source among apt's lists, so that the others mean what they did and apt still reads all.

use saltern_sdk::Result;

use super::line::Source;
use super::lists::List;

/// The options that apt wants alike for all sources of one URI and suite.
const RELEASE_OPTIONS: [&str; 11] = [
    "allow-downgrade-to-insecure",
    "allow-insecure",
    "allow-weak",
    "check-date",
    "check-valid-until",
    "date-max-future",
    "inrelease-path",
    "signed-by",
    "trusted",
    "valid-until-max",
    "valid-until-min",
];

/// Where and how a call wants its sources.
pub struct Placing<'a> {
    /// The list that gets a new entry.
    pub home: usize,
    /// Whether the call named that list, so that the source must be there.
    pub is_named: bool,
    /// Whether the components are to be the given ones and no others.
    pub exact_components: bool,
    /// Whether the entry's comment is to be the given one.
    pub exact_comment: bool,
    /// The options that the call switches off.
    pub unset: Vec<&'a str>,
    /// The sources of earlier states.
    pub claimed: &'a [Source],
}

/// An entry, and the index of its list.
pub type Found = (usize, Source);

fn all(lists: &[List]) -> impl Iterator<Item = Found> {
    let each = lists.iter().enumerate();
    each.flat_map(|(index, list)| {
        list.sources()
            .into_iter()
            .map(move |source| (index, source))
    })
}

/// Of the entries that `is_candidate` takes, the one most like `wanted`.
pub fn likest(
    lists: &[List],
    wanted: &Source,
    is_candidate: impl Fn(&Found) -> bool,
) -> Option<Found> {
    all(lists).filter(is_candidate).min_by_key(|(_, source)| {
        let other_machines = source.architectures() != wanted.architectures();
        (!source.means(wanted), other_machines, source.disabled)
    })
}

impl Placing<'_> {
    /// The entry that stands for `wanted`, or for what the call's `name` says before its other arguments.
    pub fn find(&self, lists: &[List], wanted: &Source, name: &Source) -> Option<Found> {
        likest(lists, wanted, |(index, source)| {
            let is_anothers = self.claimed.iter().any(|other| source.is_like(other))
                && source.architectures() != wanted.architectures();
            let is_within_reach = !self.is_named || *index == self.home;
            is_within_reach
                && !is_anothers
                && (source.answers_to(wanted) || source.answers_to(name))
        })
    }

    /// Whether the list is the call's own, and not someone else's too.
    pub fn owns(&self, list: &List) -> bool {
        self.is_named && !list.is_the_systems()
    }

    /// Places each of `wanted`, the first where an entry was `found`. Gives that entry as it is then.
    pub fn place_all(
        &self,
        lists: &mut [List],
        wanted: &[Source],
        found: Option<Found>,
    ) -> Result<Found> {
        let first = self.place(lists, &wanted[0], found)?;
        let (mut index, mut last) = first.clone();
        for source in &wanted[1..] {
            let mut found = self.find(lists, source, source);
            if found.is_none() {
                // It starts as a copy of the one before it, so that one paragraph can stand for both.
                let axes = source.axes().into_iter().enumerate();
                let copy = axes.fold(last.clone(), |copy, (axis, word)| {
                    copy.with_axis(axis, word)
                });
                lists[index].replace(&last, &[last.clone(), copy.clone()])?;
                found = Some((index, copy));
            }
            (index, last) = self.place(lists, source, found)?;
        }
        Ok(first)
    }

    fn place(&self, lists: &mut [List], wanted: &Source, found: Option<Found>) -> Result<Found> {
        let mut new = wanted.clone();
        if found.is_none() {
            fetch_home(lists, &new)?;
        }
        if !new.disabled {
            self.inherit(lists, &mut new, found.as_ref());
        }
        let (index, new) = match found {
            Some((index, old)) => (index, self.change(&mut lists[index], &old, new)?),
            None => {
                lists[self.home].add(&new)?;
                (self.home, new)
            }
        };
        match new.disabled {
            true => switch_off(lists, &new),
            false => self.align(lists, &new),
        }?;
        // A paragraph gives the options back in its own order, and without the comment.
        let stored = lists[index].sources().into_iter().find(|it| it.means(&new));
        Ok((index, stored.unwrap_or(new)))
    }

    /// Takes the options of its release that the call leaves open from another source of that release.
    fn inherit(&self, lists: &[List], new: &mut Source, own: Option<&Found>) {
        let siblings = all(lists).filter(|found| Some(found) != own);
        for (_, sibling) in Vec::from_iter(siblings.filter(|(_, it)| it.is_used_with(new))) {
            self.fill(new, &sibling, |name| RELEASE_OPTIONS.contains(&name));
        }
    }

    fn fill(&self, new: &mut Source, from: &Source, is_wanted: impl Fn(&str) -> bool) {
        for (name, value) in &from.options {
            if is_wanted(name) && new.option(name).is_none() && !self.unset.contains(&&**name) {
                new.set_option(name, value);
            }
        }
    }

    /// In a file of the call's own, the entry becomes the given one. Elsewhere it is someone else's
    /// too, and keeps the components and options that the call does not speak of.
    fn change(&self, list: &mut List, old: &Source, mut new: Source) -> Result<Source> {
        let is_shared = !self.owns(list);
        self.fill(&mut new, old, |name| is_shared || old.has_embedded(name));
        if !self.exact_comment && (new.comment.is_empty() || old.means(&new))
            || list.is_deb822() && old.means(&new)
        {
            new.comment.clone_from(&old.comment);
        }
        let others = old
            .without(&new)
            .filter(|_| is_shared && !self.exact_components);
        match others {
            Some(others) if old.disabled != new.disabled || !old.shares_release(&new) => {
                list.replace(old, &[others, new.clone()])?;
                return Ok(new);
            }
            Some(_) => {
                let more = new.without(old).map(|more| more.components);
                new.components = [old.components.clone(), more.unwrap_or_default()].concat();
            }
            None => {}
        }
        if old.means(&new) && old.comment.trim() == new.comment.trim() {
            return Ok(old.clone());
        }
        list.replace(old, std::slice::from_ref(&new)).map(|()| new)
    }

    /// Gives the other sources of its release the options of `new`, without which apt reads no source.
    fn align(&self, lists: &mut [List], new: &Source) -> Result<()> {
        for (index, old) in Vec::from_iter(all(lists).filter(|(_, it)| it.is_used_with(new))) {
            let mut aligned = old.clone();
            for name in RELEASE_OPTIONS {
                aligned.set_option(name, new.option(name).unwrap_or_default());
            }
            if !aligned.means(&old) {
                lists[index].replace(&old, &[aligned])?;
            }
        }
        Ok(())
    }
}

/// Removes from the other lists what a new entry in the named one repeats as a whole.
fn fetch_home(lists: &mut [List], new: &Source) -> Result<()> {
    let is_repeated =
        |(_, old): &Found| !old.disabled && old.is_like(new) && old.without(new).is_none();
    for (index, old) in Vec::from_iter(all(lists).filter(is_repeated)) {
        lists[index].replace(&old, &[])?;
    }
    Ok(())
}

/// Takes what is disabled from the entries that would still give it to apt.
fn switch_off(lists: &mut [List], off: &Source) -> Result<()> {
    let gives_it = |(_, source): &Found| !source.disabled && source.is_among(off);
    for (index, old) in Vec::from_iter(all(lists).filter(gives_it)) {
        let rest = old.without(off).unwrap_or_else(|| Source {
            disabled: true,
            ..old.clone()
        });
        lists[index].replace(&old, &[rest])?;
    }
    Ok(())
}
