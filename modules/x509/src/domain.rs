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
        _ => Some(format!("xn--{}", punycode(text)))
            .filter(|ascii| ascii.len() < 64)
            .ok_or_else(too_long),
    }
}

/// RFC 3492, for a label short enough that nothing overflows.
fn punycode(label: &str) -> String {
    let digit = |value: u32| char::from(b"abcdefghijklmnopqrstuvwxyz0123456789"[value as usize]);
    let mut out: String = label.chars().filter(char::is_ascii).collect();
    let plain = out.len() as u32;
    if plain > 0 {
        out.push('-');
    }
    let (mut code, mut delta, mut bias, mut done) = (128, 0, 72, plain);
    while let Some(next) = label.chars().map(u32::from).filter(|&c| c >= code).min() {
        delta += (next - code) * (done + 1);
        for c in label.chars().map(u32::from).filter(|&c| c <= next) {
            if c < next {
                delta += 1;
                continue;
            }
            let mut rest = delta;
            for threshold in (1u32..).map(|k| (36 * k).saturating_sub(bias).clamp(1, 26)) {
                if rest < threshold {
                    break;
                }
                out.push(digit(threshold + (rest - threshold) % (36 - threshold)));
                rest = (rest - threshold) / (36 - threshold);
            }
            out.push(digit(rest));
            bias = adapt(delta / if done == plain { 700 } else { 2 }, done + 1);
            (delta, done) = (0, done + 1);
        }
        (code, delta) = (next + 1, delta + 1);
    }
    out
}

fn adapt(damped: u32, count: u32) -> u32 {
    let (mut delta, mut bias) = (damped + damped / count, 0);
    while delta > 455 {
        (delta, bias) = (delta / 35, bias + 36);
    }
    bias + 36 * delta / (delta + 38)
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
