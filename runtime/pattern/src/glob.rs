//! Python's `fnmatch`.

/// Whether `pattern` has any of [`fnmatch`]'s wildcards.
pub fn is_glob(pattern: &str) -> bool {
    pattern.contains(['*', '?', '['])
}

/// Pieces of text that every name which matches `pattern` has. Those between its sets are left out.
pub fn glob_literals(pattern: &str) -> impl Iterator<Item = &str> {
    let (before, rest) = pattern.split_once('[').unwrap_or((pattern, ""));
    let after = rest.rsplit_once(']').map_or("", |(_, after)| after);
    [before, after]
        .into_iter()
        .flat_map(|it| it.split(['*', '?']))
}

/// `fnmatch.fnmatchcase`: `*`, `?`, `[a-z]` and `[!a-z]`. Slashes, dots and backslashes are ordinary.
pub fn fnmatch(mut name: &str, mut pattern: &str) -> bool {
    // Only the last star need ever take more of the name, so there is one place to go back to.
    let mut last_star = None;
    loop {
        if let Some(rest) = pattern.strip_prefix('*') {
            pattern = rest;
            last_star = Some((name, pattern));
            continue;
        }
        let Some((next, rest_of_name)) = split_first(name) else {
            return pattern.is_empty();
        };
        if let Some(rest) = match_one(next, pattern) {
            (name, pattern) = (rest_of_name, rest);
        } else if let Some((after_star, rest)) = last_star
            && let Some((_, shorter)) = split_first(after_star)
        {
            (name, pattern) = (shorter, rest);
            last_star = Some((name, pattern));
        } else {
            return false;
        }
    }
}

fn split_first(text: &str) -> Option<(char, &str)> {
    let mut chars = text.chars();
    Some((chars.next()?, chars.as_str()))
}

/// What is left of `pattern` if its first element matches `c`.
fn match_one(c: char, pattern: &str) -> Option<&str> {
    match split_first(pattern)? {
        ('?', rest) => Some(rest),
        ('[', rest) if let Some((matches, rest)) = match_set(c, rest) => matches.then_some(rest),
        (literal, rest) => (literal == c).then_some(rest),
    }
}

/// Reads on from a `[`. A set that is never closed is no set.
fn match_set(c: char, pattern: &str) -> Option<(bool, &str)> {
    let negated = pattern.starts_with('!');
    let pattern = &pattern[usize::from(negated)..];
    let (end, _) = pattern.char_indices().skip(1).find(|(_, c)| *c == ']')?;
    let (mut set, mut found) = (&pattern[..end], false);
    while let Some((low, rest)) = split_first(set) {
        let (high, rest) = rest
            .strip_prefix('-')
            .and_then(split_first)
            .unwrap_or((low, rest));
        found |= (low..=high).contains(&c);
        set = rest;
    }
    Some((found != negated, &pattern[end + 1..]))
}
