//! The names that a Python file gives itself, told from its text.

/// The quoted names in a file's `__virtualname__` and `__virtual_aliases__`, and in what its `__virtual__`
/// returns. The file is not run, so a name that it computes is missed, and it may not load under each.
pub fn declared_names(text: &str) -> Vec<&str> {
    let (mut is_assignment, mut is_function) = (false, false);
    let mut names = Vec::new();
    for line in text.lines() {
        if line.starts_with(|c: char| c.is_alphabetic() || c == '_') {
            is_assignment = line.starts_with("__virtual");
            is_function = line.starts_with("def __virtual__");
        }
        let code = line.split('#').next().unwrap_or_default();
        if is_assignment || is_function && (code.contains("return") || code.contains("__virtual")) {
            for name in quoted(code) {
                if is_name(name) && !names.contains(&name) {
                    names.push(name);
                }
            }
        }
    }
    names
}

/// What stands between quotes, but for keys, as in `__grains__["os"]`.
fn quoted(mut code: &str) -> impl Iterator<Item = &str> {
    let strings = std::iter::from_fn(move || {
        let (before, rest) = code.split_at(code.find(['"', '\''])?);
        let (quote, rest) = rest.split_at(1);
        let string;
        (string, code) = rest.split_once(quote)?;
        Some((before, string))
    });
    strings.filter_map(|(before, string)| (!before.ends_with("__[")).then_some(string))
}

fn is_name(text: &str) -> bool {
    !text.is_empty() && (text.chars()).all(|c| c.is_alphanumeric() || matches!(c, '_' | '-'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_file_calls_itself_counts() {
        let text = r#"
__virtualname__ = "docker"  # not "dockerng"
__virtual_aliases__ = (
    'moby',
)
OTHER = "other"

def __virtual__():
    if which("podman"):
        return "pods" if __grains__["os"] else (False, "it isn't there")
    return "docker"

def later():
    return "late"
"#;
        assert_eq!(declared_names(text), ["docker", "moby", "pods"]);
    }
}
