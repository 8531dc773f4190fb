//! What the name of a function or a static tells of it, in either of Rust's two ways of mangling.

/// Whose code something is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Owner {
    /// It is in `std`.
    Std,
    /// It is in `core` or `alloc`, or has no name. So it refers to `std` only for someone else.
    Core,
    /// It is in this crate: the module's, or a dependency.
    Crate(String),
}

/// A function or a static of a compiled module.
#[derive(Debug)]
pub(super) struct Symbol<'a> {
    /// Its name for the linker.
    pub mangled: &'a str,
    /// Its name for people, without generics, closures or the private modules of `std`.
    pub path: String,
    pub owner: Owner,
}

impl<'a> Symbol<'a> {
    pub fn new(mangled: &'a str) -> Self {
        let name = format!("{:#}", rustc_demangle::demangle(mangled));
        let (type_name, trait_name, rest) = split_qualified(&name);
        let type_name = type_name.trim_start_matches('&').trim_start_matches("mut ");
        let crates = [type_name, trait_name].map(crate_of);
        let is_foreign = |name: &&str| !["std", "core", "alloc"].contains(name);
        let owner = match crates.into_iter().flatten().find(is_foreign) {
            Some(name) => Owner::Crate(name.into()),
            None if trait_name.starts_with("core::ops::function::") => Owner::Core,
            None if crates.contains(&Some("std")) => Owner::Std,
            None => Owner::Core,
        };

        let whole = without_generics(&format!("{type_name}{rest}"));
        // One of std's closures must not pass for the function that it is in.
        let is_closure = |part: &str| part.starts_with('{') && owner != Owner::Std;
        let is_named = |part: &&str| !part.is_empty() && !is_closure(part);
        let mut parts: Vec<_> = whole.split("::").filter(is_named).collect();
        // `std` moves its items between private modules from one release to the next.
        while owner == Owner::Std && parts.len() > 3 && parts[2].starts_with(char::is_lowercase) {
            parts.remove(2);
        }
        let path = parts.join("::");
        Self {
            mangled,
            path,
            owner,
        }
    }
}

/// The three parts of `<Type as Trait>::rest`. Any other name is all in the first.
fn split_qualified(name: &str) -> (&str, &str, &str) {
    let Some(inner) = name.strip_prefix('<') else {
        return (name, "", "");
    };
    let outside = || outside_generics(inner).map(|(at, _)| at);
    let end = outside().find(|at| inner[*at..].starts_with(">::"));
    let Some(end) = end else {
        return (name, "", "");
    };
    let rest = &inner[end + 1..];
    match outside().find(|at| *at < end && inner[*at..].starts_with(" as ")) {
        Some(at) => (&inner[..at], &inner[at + " as ".len()..end], rest),
        None => (&inner[..end], "", rest),
    }
}

/// The characters that are not in angle brackets, with their places.
fn outside_generics(name: &str) -> impl Iterator<Item = (usize, char)> {
    let mut depth = 0_usize;
    name.char_indices().filter(move |&(at, character)| {
        let was_outside = depth == 0;
        match character {
            '<' => depth += 1,
            '>' if !name[..at].ends_with('-') => depth = depth.saturating_sub(1),
            _ => {}
        }
        was_outside && depth == 0
    })
}

fn without_generics(name: &str) -> String {
    outside_generics(name).map(|(_, it)| it).collect()
}

/// The crate that a path starts with. A type such as `T` or `[u8]` has none.
fn crate_of(path: &str) -> Option<&str> {
    let (first, _) = path.split_once("::")?;
    (first.chars().all(|it| it.is_alphanumeric() || it == '_')).then_some(first)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_gives_a_path_and_an_owner() {
        let own = || Owner::Crate("shop".into());
        #[rustfmt::skip]
        let names = [
            ("_ZN3std2io5stdio6_print17h0123456789abcdefE", "std::io::_print", Owner::Std),
            ("_RNvNtNtCs1234_3std2io5stdio6__print", "std::io::_print", Owner::Std),
            ("<std::net::tcp::TcpStream>::connect::<&str>", "std::net::TcpStream::connect", Owner::Std),
            ("std::thread::spawn::<fn() -> u8, shop::Sum>", "std::thread::spawn", Owner::Std),
            ("<&std::io::stdio::Stdout as std::io::Write>::write", "std::io::Stdout::write", Owner::Std),
            ("<std::path::Path as shop::More>::exists", "std::path::Path::exists", own()),
            ("shop::open::{{closure}}", "shop::open", own()),
            ("<alloc::vec::Vec<shop::Item> as core::ops::Drop>::drop", "alloc::vec::Vec::drop", Owner::Core),
            ("<std::env::args as core::ops::function::FnOnce<()>>::call_once", "std::env::args::call_once", Owner::Core),
            ("memcpy", "memcpy", Owner::Core),
        ];
        for (mangled, path, owner) in names {
            let symbol = Symbol::new(mangled);
            assert_eq!((symbol.path.as_str(), symbol.owner), (path, owner));
        }
    }
}
