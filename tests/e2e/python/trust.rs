//! The two ways to let Python files change without a new policy: `trust: [tree]`, and a `signer`.

use std::fs;

use libtest_mimic::Trial;
use serde_json::json;

use super::scene::{CARELESS, TOOL, assert_fails, call, entry, saltern, with_files};
use crate::support::{Minion, Result, trials, write};

pub fn trials() -> Vec<Trial> {
    trials![
        one_line_lets_every_kind_work: [Python],
        the_bounds_the_rules_and_undo_hold: [Python],
        a_trusted_dry_run_changes_nothing: [Python],
        an_entry_still_confines_its_file: [Python],
        a_tenants_files_are_never_trusted: [Python],
        a_trusted_file_replaces_a_built_in_module: [Python],
        only_a_trusted_file_changes_its_arguments: [Python],
        a_signer_stands_for_a_digest: [Python],
    ]
}

const TRUST: &str = "trust: [tree]";

fn trusting(minion: &Minion, more: &str) -> Result<()> {
    let more = more.replace("$ROOT", &minion.root().to_string_lossy());
    minion.policy(&format!("{TRUST}\n{more}"))
}

fn one_line_lets_every_kind_work() -> Result<()> {
    let minion = with_files(&[
        ("_modules/tool.py", TOOL),
        ("_states/careless.py", CARELESS),
        (
            "_utils/host.py",
            "import os\ndef kind(): return os.popen('uname').read().strip()",
        ),
        (
            "_grains/kind.py",
            "import host\ndef kind(): return {'kind': host.kind()}",
        ),
    ])?;
    minion.file("sign.tmpl", "#!py\ndef run(): return __grains__['kind']")?;
    let sls = "#!py\ndef run():\n  root = __pillar__['root']\n  return {\
               root + '/a': 'careless.delegated', \
               root + '/b': {'file.managed': [{'source': 'salt://sign.tmpl'}, {'template': 'py'}]}}";
    assert_fails(&minion.apply(sls)?, &["Denied by policy", TRUST]);
    assert_fails(
        &call(&minion, "tool.run uname")?,
        &["Denied by policy", TRUST],
    );
    assert_eq!(minion.sh("ls")?, "");

    minion.policy(TRUST)?;
    minion.apply(sls)?.ok()?;
    assert_eq!(minion.sh("cat a b")?, "newLinux");

    let learned = saltern(&minion, &["policy", "learn", "last"])?.stdout;
    assert!(
        learned.contains(TRUST) && !learned.contains("digest"),
        "{learned}"
    );
    minion.policy(&learned)?;
    minion.sh("rm a b")?;
    minion.apply(sls)?.ok()?;

    minion.policy("trust: [_modules/tool.py]")?;
    assert_fails(
        &call(&minion, "test.ping")?,
        &["test.yaml:1", "must be tree"],
    );
    Ok(())
}

fn the_bounds_the_rules_and_undo_hold() -> Result<()> {
    let minion = with_files(&[
        ("_modules/tool.py", TOOL),
        ("_states/careless.py", CARELESS),
    ])?;
    let policy = minion.path("conf/policy.d/more.yaml");
    minion.policy(TRUST)?;
    let line = format!("tool.write {} 'enforce: false'", policy.display());
    assert_fails(&call(&minion, &line)?, &["is Saltern's own"]);

    trusting(
        &minion,
        "write: [$ROOT/a]\ncommands: [uname]\nrules: [{paths: [$ROOT/a], max_mode: '0640'}]",
    )?;
    minion.sh("printf old >a; chmod 600 a")?;
    for (line, rule) in [
        ("tool.write $ROOT/b", "this minion is limited to"),
        ("tool.run touch $ROOT/b", "this minion is limited to uname"),
        ("state.single careless.opened_up $ROOT/a", "0640"),
    ] {
        assert_fails(&call(&minion, line)?, &["Denied by policy", rule]);
    }
    call(&minion, "tool.run uname")?.ok()?;
    call(&minion, "tool.write $ROOT/a")?.ok()?;
    assert_eq!(minion.sh("ls; cat a")?, "a\nnew");
    let journal = saltern(&minion, &["journal", "last"])?;
    assert!(journal.stdout.contains("_modules/tool.py"), "{journal}");
    saltern(&minion, &["undo", "last"])?.ok()?;
    assert_eq!(minion.sh("cat a; stat -c ' %a' a")?, "old 600\n");
    Ok(())
}

fn a_trusted_dry_run_changes_nothing() -> Result<()> {
    let minion = with_files(&[
        ("_modules/tool.py", TOOL),
        ("_states/careless.py", CARELESS),
    ])?;
    minion.policy(TRUST)?;
    let probe = "state.single careless.ran uname test=True";
    assert_fails(
        &call(&minion, probe)?,
        &["modules._states/careless.py.probes"],
    );
    trusting(&minion, "modules: {_states/careless.py: {probes: [uname]}}")?;
    call(&minion, probe)?.ok()?;
    for state in [
        "written $ROOT/a",
        "delegated $ROOT/a",
        "ran 'touch $ROOT/a'",
        "asked 'touch $ROOT/a'",
    ] {
        let line = format!("state.single careless.{state}");
        let dry = call(&minion, &format!("{line} test=True"))?;
        assert_fails(&dry, &["nothing may change under test=True"]);
        assert_eq!(minion.sh("ls")?, "");
        call(&minion, &line)?.ok()?;
        minion.sh("rm a")?;
    }
    Ok(())
}

fn an_entry_still_confines_its_file() -> Result<()> {
    let minion = with_files(&[
        ("_modules/tool.py", TOOL),
        ("_modules/own.py", TOOL),
        ("_modules/user.py", "import tool\ndef f(): pass"),
    ])?;
    let pinned = entry(
        "_modules/tool.py",
        TOOL,
        "write: [$ROOT/a], functions: ['*']",
    );
    trusting(&minion, &format!("modules: {{{pinned}}}"))?;
    call(&minion, "tool.write $ROOT/a")?.ok()?;
    for line in ["tool.write $ROOT/b", "tool.call own.write $ROOT/b"] {
        assert_fails(
            &call(&minion, line)?,
            &["module _modules/tool.py is limited to"],
        );
    }
    assert_fails(&call(&minion, "user.f")?, &["in the policy confines it"]);
    assert_eq!(minion.sh("ls")?, "a\n");

    // Without a digest, it bounds only what it lists.
    trusting(&minion, "modules: {_modules/own.py: {commands: []}}")?;
    call(&minion, "own.write $ROOT/b")?.ok()?;
    assert_fails(
        &call(&minion, "own.run uname")?,
        &["has nothing under commands"],
    );

    // A scheduled job would run outside those bounds.
    let line = "own.call schedule.disable";
    assert_fails(
        &call(&minion, line)?,
        &["modules._modules/own.py.functions"],
    );
    trusting(
        &minion,
        "modules: {_modules/own.py: {commands: [], functions: [schedule.*]}}",
    )?;
    call(&minion, line)?.ok()?;
    Ok(())
}

fn a_tenants_files_are_never_trusted() -> Result<()> {
    let minion = with_files(&[
        ("_modules/shared.py", TOOL),
        ("_modules/tool.py", TOOL),
        ("_modules/curious.py", "import planted\ndef f(): pass"),
        ("_utils/private.py", ""),
    ])?;
    let tree = minion.path("shop");
    write(&tree.join("_modules/tool.py"), TOOL)?;
    write(
        &tree.join("_modules/nosy.py"),
        "import private\ndef f(): pass",
    )?;
    write(&tree.join("_utils/planted.py"), "")?;
    write(
        &tree.join("main.sls"),
        "#!py\ndef run(): return {__grains__['kernel']: 'test.nop'}",
    )?;
    let tenant = format!(
        "tenants: {{shop: {{file_roots: [{tree:?}], functions: ['*'], write: ['$ROOT/shop']}}}}"
    );
    trusting(&minion, &tenant)?;
    let as_tenant = |line: &str| call(&minion, &format!("--tenant shop {line}"));
    for (line, entry) in [
        (
            "tool.write $ROOT/shop",
            "modules.shop:_modules/tool.py.digest",
        ),
        ("state.apply main", "modules.shop:main.sls.digest"),
    ] {
        let denied = as_tenant(line)?;
        assert_fails(&denied, &[entry]);
        assert!(!denied.to_string().contains(TRUST), "{denied}");
    }
    assert_fails(&as_tenant("nosy.f")?, &["No module named 'private'"]);
    assert_fails(&as_tenant("curious.f")?, &["No module named 'planted'"]);
    assert_fails(
        &as_tenant("shared.write $ROOT/blog")?,
        &["tenant shop is limited"],
    );
    assert_eq!(minion.sh("ls")?, "");
    as_tenant("shared.write $ROOT/shop")?.ok()?;

    trusting(
        &minion,
        &format!("{tenant}\nmodules: {{'shop:_modules/tool.py': {{write: [/a]}}}}"),
    )?;
    assert_fails(
        &call(&minion, "test.ping")?,
        &["with its digest or its signer"],
    );
    Ok(())
}

fn a_trusted_file_replaces_a_built_in_module() -> Result<()> {
    let minion = with_files(&[
        (
            "_modules/mine.py",
            "def __virtual__():\n    return 'test'\ndef ping(): return 1",
        ),
        ("_modules/cmd.py", "import boto3\ndef run(line): pass"),
        (
            "_modules/idle.py",
            "import os\nos.mkdir(__pillar__['root'] + '/test')",
        ),
    ])?;
    assert_eq!(call(&minion, "test.ping")?.ok()?, true);
    minion.policy(TRUST)?;
    assert_eq!(call(&minion, "test.ping")?.ok()?, 1);
    assert_eq!(call(&minion, "test.echo a")?.ok()?, "a");
    assert_eq!(
        minion.sh("ls")?,
        "",
        "a file that only mentions the name was loaded"
    );
    let answer = call(&minion, "cmd.run uname")?;
    assert_eq!(answer.ok()?, "Linux");
    assert!(
        answer.stderr.contains("_modules/cmd.py did not load"),
        "{answer}"
    );
    Ok(())
}

fn only_a_trusted_file_changes_its_arguments() -> Result<()> {
    let source = "def f(shop): shop['port'] = 81\ndef h(): return object()";
    let minion = with_files(&[("_modules/edit.py", source)])?;
    minion.pillar("shop: {port: 80}")?;
    let sls = "{% do salt['edit.f'](pillar.shop) %}p{{ pillar.shop.port }}: test.nop";
    minion.apply(sls)?.state("p80")?;
    minion.policy(TRUST)?;
    minion.apply(sls)?.state("p81")?;
    // Only a template takes an object.
    assert_fails(&call(&minion, "edit.h")?, &["is not data"]);
    Ok(())
}

fn a_signer_stands_for_a_digest() -> Result<()> {
    let shop = |week| format!("import names\ndef f(): return [names.of(__grains__), {week}]");
    let minion = with_files(&[
        ("_modules/shop.py", &shop(1)),
        ("_utils/names.py", "def of(grains): return grains['kernel']"),
        (
            "main.sls",
            "#!py\ndef run(): return {__grains__['kernel']: 'test.nop'}",
        ),
    ])?;
    let sign = |key: &str, files: &[&str]| -> Result<()> {
        let key = minion.path(key);
        let mut words = vec!["module", "sign", "--key", key.to_str().unwrap_or_default()];
        if !key.exists() {
            words.extend(["--new-key", "--no-password"]);
        }
        let files = Vec::from_iter(files.iter().map(|it| minion.path(&format!("states/{it}"))));
        words.extend(files.iter().filter_map(|it| it.to_str()));
        saltern(&minion, &words)?.ok()?;
        call(&minion, "saltutil.sync_all")?.ok().map(drop)
    };
    sign("ops.key", &["main.sls"])?;
    let public = fs::read_to_string(minion.path("ops.pub"))?;
    let grant = "{signer: ops, grains: [kernel]}";
    minion.policy(&format!(
        "signers: {{ops: {}}}\nmodules: {{_modules/shop.py: {grant}, main.sls: {grant}}}",
        public.lines().nth(1).unwrap_or_default()
    ))?;
    call(&minion, "state.apply main")?.state("Linux")?;
    let refused = |text: &str| call(&minion, "shop.f").map(|it| assert_fails(&it, &[text]));
    refused("ops, who has not signed this file")?;
    sign("other.key", &["_modules/shop.py"])?;
    refused("ops, who has not signed this file")?;
    sign("ops.key", &["_modules/shop.py"])?;
    refused("or have ops sign it")?;
    sign("ops.key", &["_utils/names.py"])?;
    assert_eq!(call(&minion, "shop.f")?.ok()?, &json!(["Linux", 1]));

    minion.file("_modules/shop.py", shop(2))?;
    call(&minion, "saltutil.sync_all")?.ok()?;
    refused("it has changed since ops signed it")?;
    sign("ops.key", &["_modules/shop.py"])?;
    assert_eq!(call(&minion, "shop.f")?.ok()?, &json!(["Linux", 2]));

    for ending in ["py", "py.minisig"] {
        let other = fs::read(minion.path(&format!("states/_utils/names.{ending}")))?;
        minion.file(&format!("_modules/shop.{ending}"), other)?;
    }
    call(&minion, "saltutil.sync_all")?.ok()?;
    refused("ops signed it as names.py")
}
