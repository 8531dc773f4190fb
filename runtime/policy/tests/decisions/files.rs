//! Reading and merging policy files.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use saltern_policy::{Grant, Policy};

use crate::{decides, policy};

#[test]
fn files_merge_in_order() {
    let files = [
        (
            "10.yaml",
            "enforce: false\ntenants: {shop: {write: [/a], limits: {memory: 64MiB, time: 1m}}}",
        ),
        ("20.yaml", "{} # Nothing yet."),
        (
            "30.yaml",
            "enforce: true\nlimits: {time: 30s}\ntenants: {shop: {write: [/b]}}",
        ),
    ];
    let merged =
        Policy::parse(files.map(|(name, text)| (Path::new(name), text.as_bytes()))).unwrap();
    assert!(merged.enforces());
    let grant = Grant::author(Arc::new(merged), Some("shop")).unwrap();
    decides(&grant, &["write /a", "write /b"], &["write /c"]);
    assert_eq!(
        (grant.limits().memory, grant.limits().time),
        (Some(64 << 20), Some(Duration::from_secs(30)))
    );
}

#[test]
fn a_wrong_file_names_the_line() {
    let cases = [
        (
            "tenants:\n  shop:\n    wirte: [/a]",
            "3: tenants.shop.wirte is not a known key. Did you mean write?",
        ),
        (
            "tenants:\n  shop:\n    pillar: [a]",
            "3: tenants.shop.pillar is not a known key",
        ),
        (
            "tenants:\n  ../shop: {}",
            "2: tenants.../shop must be named with",
        ),
        ("limits: {jobs: 2}", "1: limits.jobs is not a known key"),
        ("limits:\n  memory: lots", "2: limits.memory must be a size"),
        ("write: /a", "1: write must be a list"),
        ("write:\n- /a\n- b", "3: write.1 must be an absolute path"),
        ("rules:\n- paths: [/a]", "2: rules.0 needs max_mode"),
        (
            "rules:\n- paths: [/a]\n  max_mode: 999",
            "3: rules.0.max_mode must be a mode",
        ),
        (
            "modules:\n  a: {digest: 'sha256:9f2c'}",
            "2: modules.a.digest must be sha256:",
        ),
        (
            "modules:\n  a: {signer: acme}",
            "2: modules.a.signer names acme, which is not under signers",
        ),
        ("profile: lax", "1: profile must be standard or strict"),
        ("- a", "1: the policy must be a map"),
        ("read: []\nread: []", "2: "),
    ];
    for (text, expected) in cases {
        let error = policy(text).unwrap_err().to_string();
        assert!(error.starts_with(&format!("a.yaml:{expected}")), "{error}");
    }
}

#[test]
fn the_manuals_example_is_a_policy() {
    let manual = include_str!("../../../../docs/policy.md");
    let example = manual
        .split("```yaml")
        .nth(1)
        .and_then(|rest| rest.split("```").next())
        .unwrap();
    assert!(policy(example).unwrap().tenant("shop").is_some());
}
