//! What a file imports from its tree, and what is said when a file does not load.
//! `tests/parity/python-imports` compares the imports that work with Salt's.

use libtest_mimic::Trial;
use serde_json::{Value, json};

use super::scene::{assert_fails, call, entry, grant, saltern, with_files};
use crate::support::{Result, digest, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        a_pinned_file_imports_only_what_is_pinned: [Python],
        a_wrapper_does_not_import_itself: [Python],
        a_package_imports_its_parts: [Python],
        every_error_says_why_a_file_did_not_load: [Python],
        check_follows_imports: [Python],
    ]
}

fn a_pinned_file_imports_only_what_is_pinned() -> Result<()> {
    const BASE: &str = "def kernel(): return __grains__['kernel']";
    const MORE: &str = "from . import (\n    base,\n)\ndef f(): return base.kernel()";
    let minion = with_files(&[("_modules/base.py", BASE), ("_modules/more.py", MORE)])?;
    let denied = call(&minion, "more.f")?;
    assert_fails(
        &denied,
        &[
            "module _modules/more.py may not",
            "_modules/base.py\", line 1",
        ],
    );

    grant(&minion, "_modules/more.py", MORE, "grains: [kernel]")?;
    let pin = format!("modules._modules/base.py.digest: sha256:{}", digest(BASE));
    assert_fails(&call(&minion, "more.f")?, &["Cannot import", &pin]);
    let more = entry("_modules/more.py", MORE, "grains: [kernel]");
    let base = entry("_modules/base.py", BASE, "");
    minion.policy(&format!("modules: {{{more}, {base}}}"))?;
    assert_eq!(call(&minion, "more.f")?.ok()?, "Linux");

    minion.file("_modules/base.py", "def kernel(): return 'Hurd'")?;
    call(&minion, "saltutil.sync_modules")?.ok()?;
    assert_fails(
        &call(&minion, "more.f")?,
        &["_modules/base.py in the policy names another"],
    );
    Ok(())
}

fn a_package_imports_its_parts() -> Result<()> {
    let minion = with_files(&[
        ("_modules/cart/__init__.py", "from .items import count"),
        (
            "_modules/cart/items.py",
            "from ..base import TWO\ndef count(): return TWO * 2",
        ),
        ("_modules/base.py", "TWO = 2"),
    ])?;
    assert_eq!(call(&minion, "cart.count")?.ok()?, 4);
    Ok(())
}

fn a_wrapper_does_not_import_itself() -> Result<()> {
    let minion = with_files(&[
        (
            "_modules/docker.py",
            "import docker\ndef f(): return docker.from_env()",
        ),
        ("_modules/sqlite3.py", "def f(): pass"),
        ("_modules/web.py", "import sqlite3\ndef f(): pass"),
    ])?;
    assert_fails(&call(&minion, "docker.f")?, &["No module named 'docker'"]);
    assert_fails(&call(&minion, "web.f")?, &["No module named 'sqlite3'"]);
    Ok(())
}

fn every_error_says_why_a_file_did_not_load() -> Result<()> {
    let minion = with_files(&[
        (
            "_modules/shop.py",
            "import nosuchlib\ndef port(): return 80",
        ),
        (
            "_modules/shy.py",
            "def __virtual__(): return False, 'not today'\ndef f(): pass",
        ),
        (
            "_modules/user.py",
            "def f(): __salt__['shop.port']()\ndef g(): __utils__['bad.f']()",
        ),
        (
            "_states/shop.py",
            "import nosuchlib\ndef opened(name): pass",
        ),
        ("_utils/bad.py", "import nosuchlib\ndef f(): pass"),
    ])?;
    minion.policy("trust: [tree]")?;
    minion.file("port.j2", "{{ salt['shop.port']() }}")?;
    let managed = |name: &str| {
        format!(
            "{{{{ pillar.root }}}}/a: {{file.managed: [source: 'salt://{name}', template: jinja]}}"
        )
    };
    for sls in [
        "{{ salt['shop.port']() }}: test.nop",
        "{{ salt.shop.port() }}: test.nop",
        "{{ salt.get('shop.port')() }}: test.nop",
        "a: shop.opened",
        "a: {module.run: [shop.port: []]}",
        "a: {module.run: [name: shop.port]}",
        "a: {test.nop: [onlyif: [fun: shop.port]]}",
        "a: {test.nop: [name: '__slot__:salt:shop.port()']}",
        "#!py\ndef run(): return salt.shop.port()",
        &managed("port.j2"),
    ] {
        assert_fails(&minion.apply(sls)?, &["shop.py did not load", "nosuchlib"]);
    }
    assert_fails(&minion.apply("{{ salt['shy.f']() }}")?, &["not today"]);
    assert_fails(
        &call(&minion, "user.f")?,
        &["shop.py did not load", "nosuchlib"],
    );
    assert_fails(
        &call(&minion, "user.g")?,
        &["_utils/bad did not load", "nosuchlib"],
    );
    let asking = "{{ salt['shop.port'] is defined }}-{{ 'shop.port' in salt }}: test.nop";
    minion.apply(asking)?.state("False-False")?;

    // A grain that is missing is only an undefined name.
    minion.policy("{}")?;
    let site = "def a(): return {'a': 1}\ndef site(): return {'site': open('/etc/site').read()}";
    minion.file("_grains/site.py", site)?;
    minion.file("site.j2", "{{ grains.site }}")?;
    call(&minion, "saltutil.sync_grains")?.ok()?;
    for sls in ["{{ grains.site }}: test.nop", &managed("site.j2")] {
        let said = minion.apply(sls)?.stdout;
        let parts = [
            "_grains/site.py gave no grains from site()",
            "trust: [tree]",
        ];
        assert!(parts.iter().all(|part| said.contains(part)), "{said}");
    }
    Ok(())
}

fn check_follows_imports() -> Result<()> {
    let minion = with_files(&[
        (
            "_modules/base.py",
            "import salt.modules.file\ndef f(): salt.modules.file.read('/a')",
        ),
        (
            "_modules/more.py",
            "import base, cloud.api\nfrom .base import f",
        ),
        ("_utils/cloud/__init__.py", "from . import api"),
        ("_utils/cloud/api.py", "def f():\n    import boto3"),
        ("main.sls", "a: test.nop"),
    ])?;
    let answer = saltern(&minion, &["check", "main", "--out=json"])?;
    let report: Value = serde_json::from_str(&answer.stdout)?;
    let findings = report["findings"].as_array().into_iter().flatten();
    let places = findings.filter_map(|it| it["place"].as_str()?.rsplit("/states/").next());
    assert_eq!(
        json!(Vec::from_iter(places)),
        json!(["_utils/cloud/api.py:2"]),
        "{report}"
    );
    Ok(())
}
