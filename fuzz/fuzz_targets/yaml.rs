//! Any bytes, as a YAML file or a scalar. What is read is written, and read again.
#![no_main]

use saltern_formats::{text, yaml};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut limits = yaml::Limits::default();
    limits.alias_expansion = 1 << 20;
    let options = yaml::ParseOptions::default().limits(limits);
    let Ok(text) = text::decode(bytes) else {
        return;
    };
    yaml::plain_scalar(&text);
    if let Ok((value, _)) = yaml::parse_with_lines(&text, &options)
        && let Ok(written) = yaml::dump(&value, &yaml::DumpOptions::default())
    {
        let _ = yaml::parse_with(&written, &options);
    }
});
