//! Three lines: a glob or a regular expression, a replacement, and a text.
#![no_main]

use saltern_pattern::{Regex, fnmatch, set_backtrack_limit};

libfuzzer_sys::fuzz_target!(init: set_backtrack_limit(10_000), |input: &str| {
    let mut lines = input.splitn(3, '\n');
    let [pattern, replacement, text] = [(); 3].map(|()| lines.next().unwrap_or("a é"));
    fnmatch(text, pattern);
    if let Ok(regex) = Regex::new(pattern) {
        let _ = regex.sub(replacement, text, 0);
        let _ = regex.sub_bytes(replacement, &[text.as_bytes(), b"\xe9a"].concat(), 0);
        let _ = regex.split(text, 0);
    }
});
