//! Host names in the ASCII form that certificates hold.

/// Checks `name`, and spells its international labels in Punycode.
pub fn to_ascii(name: &str) -> Result<String, String> {
    let (bare, root) = name
        .strip_suffix('.')
        .map_or((name, ""), |bare| (bare, "."));
    let labels: Result<Vec<_>, _> = bare.split('.').map(label).collect();
    match labels.map(|labels| labels.join(".")) {
        Ok(ascii) if ascii.len() <= 253 => Ok(ascii + root),
        Ok(_) => Err(format!("the host name '{name}' is too long")),
        Err(problem) => Err(format!("the host name '{name}' has {problem}")),
    }
}

fn label(text: &str) -> Result<String, String> {
    // An international label has one valid spelling, which is the lower-case one.
    let allowed =
        |c: char| c == '-' || c.is_alphanumeric() && (text.is_ascii() || !c.is_uppercase());
    if let Some(c) = text.chars().find(|&c| !allowed(c)) {
        return Err(format!("the character {c:?}, which is not allowed there"));
    }
    if text.is_empty() || text.starts_with('-') || text.ends_with('-') {
        return Err("a label that is empty, or starts or ends with a hyphen".into());
    }
    let too_long = || "a label of more than 63 characters".to_owned();
    match text.chars().count() {
        64.. => Err(too_long()),
        _ if text.is_ascii() => Ok(text.to_owned()),
        _ => idna::punycode::encode_str(text)
            .map(|code| format!("xn--{code}"))
            .filter(|ascii| ascii.len() < 64)
            .ok_or_else(too_long),
    }
}

#[cfg(test)]
mod tests {
    use super::to_ascii;

    #[test]
    fn international_names_become_ascii() {
        assert_eq!(
            to_ascii("bücher.Example.").unwrap(),
            "xn--bcher-kva.Example."
        );
        assert_eq!(
            to_ascii("пример.испытание").unwrap(),
            "xn--e1afmkfd.xn--80akhbyknj4f"
        );
        assert_eq!(to_ascii("例え.テスト").unwrap(), "xn--r8jz45g.xn--zckzah");
    }

    #[test]
    fn wrong_names_are_refused() {
        for name in [
            "",
            "a..b",
            "-a.b",
            "a b",
            "a_b.c",
            "Ü.example",
            &"a".repeat(64),
            &"a.".repeat(200),
        ] {
            assert!(to_ascii(name).is_err(), "{name}");
        }
    }
}
