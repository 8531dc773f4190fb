//! A tree's own Python files. `tests/parity/python-files` compares their results with Salt's.

use std::fs;

use libtest_mimic::Trial;
use serde_json::{Value, json};

use super::scene::{CARELESS, TOOL, assert_fails, call, entry, grant, saltern, with_files};
use crate::support::{Answer, Minion, Program, Result, digest, interpreter, trials, write};

pub fn trials() -> Vec<Trial> {
    trials![
        a_highstate_syncs_them_as_in_salt: [Python, Salt],
        each_use_needs_its_line: [Python, Root],
        a_dry_run_changes_nothing: [Python],
        the_rules_and_undo_apply: [Python],
        the_learned_policy_allows_the_job: [Python],
        an_edited_file_is_refused: [Python],
        a_built_in_module_is_replaced_only_with_leave: [Python],
        files_that_ask_for_themselves_end: [Python],
        a_tenant_stays_in_its_bounds: [Python],
        errors_name_the_place: [Python],
        the_interpreter_is_missed_or_distrusted: [Python],
        check_says_what_loads: [Python],
    ]
}

fn a_highstate_syncs_them_as_in_salt() -> Result<()> {
    const GRAIN: &str = "def site(): return {'site': 'Halle'}";
    let comments = |program| -> Result<Vec<Value>> {
        let minion = Minion::new()?.with_python()?;
        minion.file("_grains/site.py", GRAIN)?;
        minion.file("_modules/tool.py", TOOL)?;
        minion.pillar("city: {{ grains.get('site') }}")?;
        minion.file("top.sls", "base: {'*': [main]}")?;
        let comment = "{{ grains.site }} {{ pillar.city }} {{ salt['tool.add'](1, 2) }}";
        let sls = format!("a: {{test.succeed_without_changes: [comment: '{comment}']}}");
        minion.file("main.sls", sls)?;
        let first = minion.call_with(program, &["state.apply"])?;
        minion.file(
            "_modules/tool.py",
            TOOL.replace("one + other", "one - other"),
        )?;
        let second = minion.call_with(program, &["state.apply", "main", "sync_mods=modules"])?;
        let comment = |answer: &Answer| Ok(answer.state("a")?["comment"].clone());
        [first, second].iter().map(comment).collect()
    };
    let ours = comments(Program::Saltern)?;
    assert_eq!(ours, ["Halle Halle 3", "Halle Halle -1"]);
    assert_eq!(ours, comments(Program::Salt)?);
    Ok(())
}

fn each_use_needs_its_line() -> Result<()> {
    let minion = with_files(&[("_modules/tool.py", TOOL)])?;
    minion.pillar("token: sesame")?;
    assert_eq!(call(&minion, "tool.add 1 2")?.ok()?, 3);
    let doc = call(&minion, "sys.doc tool.read")?;
    assert!(doc.stdout.contains("Reads a file."), "{doc}");

    let pin = format!("modules._modules/tool.py.digest: sha256:{}", digest(TOOL));
    for (line, allowing, shown) in [
        ("tool.read /etc/shadow", "read: [/etc/shadow]", "root:"),
        ("tool.run uname", "commands: [uname]", "Linux"),
        ("tool.write $ROOT/a", "write: [$ROOT/a]", "true"),
        ("tool.pillar token", "pillar: [token]", "sesame"),
        ("tool.grain kernel", "grains: [kernel]", "Linux"),
        ("tool.call test.ping", "functions: [test.ping]", "true"),
    ] {
        let key = allowing.split(':').next().unwrap_or_default();
        let remedy = format!("set modules._modules/tool.py.{key}: [");
        minion.policy("{}")?;
        assert_fails(&call(&minion, line)?, &["Denied by policy", &pin, &remedy]);
        grant(&minion, "_modules/tool.py", TOOL, "read: [/etc/passwd]")?;
        let denied = call(&minion, line)?;
        assert_fails(&denied, &["Denied by policy", &remedy]);
        assert!(!denied.stdout.contains(shown), "{denied}");
        assert_eq!(minion.sh("ls")?, "");

        grant(&minion, "_modules/tool.py", TOOL, allowing)?;
        assert!(
            call(&minion, line)?.ok()?.to_string().contains(shown),
            "{line}"
        );
        minion.sh("rm -f a")?;
    }

    // A built-in function gives it no more than it has.
    let line = "tool.call cmd.run 'touch $ROOT/a'";
    grant(
        &minion,
        "_modules/tool.py",
        TOOL,
        "functions: [cmd.run], grains: [shell]",
    )?;
    assert_fails(
        &call(&minion, line)?,
        &["modules._modules/tool.py.commands"],
    );
    assert_eq!(minion.sh("ls")?, "");

    let sls = "#!py\ndef run(): return {__pillar__['token']: 'test.nop'}";
    assert_fails(&minion.apply(sls)?, &["modules.main.sls.pillar: [token]"]);
    grant(&minion, "main.sls", sls, "pillar: [token]")?;
    minion.apply(sls)?.state("sesame").map(drop)
}

fn a_dry_run_changes_nothing() -> Result<()> {
    let files = [
        ("_states/careless.py", CARELESS),
        ("_modules/tool.py", TOOL),
    ];
    let minion = with_files(&files)?;
    let all =
        "write: [/**], commands: ['touch *'], functions: ['*'], grains: ['*'], probes: [uname]";
    let [one, other] = files.map(|(name, source)| entry(name, source, all));
    minion.policy(&format!("modules: {{{one}, {other}}}"))?;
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
    call(&minion, "state.single careless.ran uname test=True")?.ok()?;
    call(&minion, "state.single careless.asked uname test=True")?.ok()?;
    Ok(())
}

fn the_rules_and_undo_apply() -> Result<()> {
    let minion = with_files(&[("_states/careless.py", CARELESS)])?;
    let entry = entry("_states/careless.py", CARELESS, "write: [/**]");
    minion.policy(&format!(
        "modules: {{{entry}}}\nrules: [{{paths: ['{}/*'], max_mode: '0640'}}]",
        minion.root().display()
    ))?;
    minion.sh("printf old >a; chmod 600 a")?;
    let opened = call(&minion, "state.single careless.opened_up $ROOT/a")?;
    assert_fails(&opened, &["Denied by policy", "0640"]);
    let line = format!("state.single careless.written {}", interpreter()?.display());
    assert_fails(
        &call(&minion, &format!("{line} test=True"))?,
        &["is Saltern's own"],
    );

    call(&minion, "state.single careless.written $ROOT/a")?.ok()?;
    assert_eq!(minion.sh("cat a")?, "new");
    let journal = saltern(&minion, &["journal", "last"])?;
    assert!(journal.stdout.contains("_states/careless.py"), "{journal}");
    saltern(&minion, &["undo", "last"])?.ok()?;
    assert_eq!(minion.sh("cat a; stat -c ' %a' a")?, "old 600\n");
    Ok(())
}

fn the_learned_policy_allows_the_job() -> Result<()> {
    let minion = with_files(&[
        ("_states/careless.py", CARELESS),
        ("_modules/tool.py", TOOL),
        (
            "_grains/kind.py",
            "def kind(grains): return {'kind': grains['kernel']}",
        ),
    ])?;
    let sls = "#!py\ndef run():\n  \
               return {__pillar__['root'] + '/' + __grains__['kind']: 'careless.delegated'}";
    minion.policy("enforce: false")?;
    minion.apply(sls)?.ok()?;
    minion.sh("rm Linux")?;
    let learned = saltern(&minion, &["policy", "learn", "last"])?;
    minion.policy(&learned.stdout)?;
    minion.apply(sls)?.ok()?;
    assert_eq!(minion.sh("cat Linux")?, "new");
    let other = call(&minion, "state.single careless.delegated $ROOT/other")?;
    assert_fails(&other, &["Denied by policy"]);
    Ok(())
}

fn an_edited_file_is_refused() -> Result<()> {
    let edited = format!("{TOOL}# edited");
    let minion = with_files(&[("_modules/tool.py", &edited)])?;
    grant(&minion, "_modules/tool.py", TOOL, "write: [$ROOT/a]")?;
    let answer = call(&minion, "tool.write $ROOT/a")?;
    assert_fails(&answer, &["names another digest", &digest(&edited)]);
    assert_eq!(minion.sh("ls")?, "");
    for (policy, complaint) in [
        (
            "modules: {_modules/tool.py: {write: [/a]}}",
            "with its digest",
        ),
        ("modules: {tool: {probes: ['tcp://db']}}", "HOST:PORT"),
    ] {
        minion.policy(policy)?;
        assert_fails(&call(&minion, "test.ping")?, &["test.yaml:1", complaint]);
    }
    Ok(())
}

fn a_built_in_module_is_replaced_only_with_leave() -> Result<()> {
    const SOURCE: &str =
        "def __virtual__(): return 'test'\ndef ping(): return 1\ndef pong(): return 2";
    let minion = with_files(&[("_modules/mine.py", SOURCE)])?;
    assert_eq!(call(&minion, "test.ping")?.ok()?, true);
    assert_fails(
        &call(&minion, "test.pong")?,
        &["modules._modules/mine.py.replaces_builtin"],
    );
    grant(
        &minion,
        "_modules/mine.py",
        SOURCE,
        "replaces_builtin: true",
    )?;
    assert_eq!(call(&minion, "test.ping")?.ok()?, 1);
    assert_eq!(call(&minion, "test.echo a")?.ok()?, "a");
    minion.config("disable_modules: [test]")?;
    assert_fails(&call(&minion, "test.pong")?, &["disable"]);
    Ok(())
}

fn files_that_ask_for_themselves_end() -> Result<()> {
    let module = |other| {
        format!(
            "def __virtual__(): '{other}.f' in __salt__; return True\ndef f(): return __salt__['{other}.f']()"
        )
    };
    let grain = "def own(grains): return {'own': [grains.get('own'), grains['kernel']]}";
    let minion = with_files(&[
        ("_modules/hen.py", &module("egg")),
        ("_modules/egg.py", &module("hen")),
        ("_grains/own.py", grain),
    ])?;
    minion.pillar("seen: {{ grains.own | json }}")?;
    minion.policy("enforce: false")?;
    assert_eq!(
        call(&minion, "pillar.get seen unmask=True")?.ok()?,
        &json!([null, "Linux"])
    );
    assert_eq!(
        call(&minion, "sys.list_functions hen")?.ok()?,
        &json!(["hen.f"])
    );
    assert_ne!(call(&minion, "hen.f")?.code, 0);
    Ok(())
}

fn a_tenant_stays_in_its_bounds() -> Result<()> {
    let site = |city| format!("def site(): return {{'site': '{city}'}}");
    let minion = with_files(&[
        ("_modules/tool.py", TOOL),
        ("_grains/site.py", &site("Halle")),
    ])?;
    let (tree, root) = (minion.path("shop"), minion.root());
    write(&tree.join("_modules/own.py"), TOOL)?;
    write(&tree.join("_grains/site.py"), site("Goslar"))?;
    let policy = |own: &str| {
        let [shared, own] = ["_modules/tool.py", own].map(|it| entry(it, TOOL, "write: [/**]"));
        minion.policy(&format!(
            "modules: {{{shared}, {own}}}\n\
             tenants: {{blog: {{functions: ['*']}}, shop: {{file_roots: [{tree:?}], \
             functions: ['*'], write: ['{}/shop*']}}}}",
            root.display()
        ))
    };
    policy("_modules/own.py")?;
    let unnamed = call(&minion, "--tenant shop own.write $ROOT/shop")?;
    assert_fails(&unnamed, &["modules.shop:_modules/own.py.digest"]);
    policy("shop:_modules/own.py")?;
    for module in ["own", "tool"] {
        let line = format!("--tenant shop {module}.write $ROOT");
        assert_fails(
            &call(&minion, &format!("{line}/blog"))?,
            &["tenant shop is limited"],
        );
        call(&minion, &format!("{line}/shop-{module}"))?.ok()?;
    }
    assert_eq!(minion.sh("ls")?, "shop-own\nshop-tool\n");

    for (who, site) in [
        ("", "Halle"),
        ("--tenant shop", "Goslar"),
        ("--tenant blog", ""),
    ] {
        assert_eq!(
            call(&minion, &format!("{who} grains.get site"))?.ok()?,
            site
        );
        let has_own = call(&minion, &format!("{who} own.add 1 2"))?.code == 0;
        assert_eq!(has_own, who.ends_with("shop"), "{who}");
    }
    Ok(())
}

fn errors_name_the_place() -> Result<()> {
    const SPIN: &str = "def f():\n    while True: pass";
    let minion = with_files(&[
        ("_modules/raises.py", "\ndef f():\n    return 1 / 0"),
        ("_modules/imports.py", "import boto3\ndef f(): pass"),
        ("_modules/broken.py", "\ndef f(:"),
        (
            "_modules/shy.py",
            "def __virtual__(): return False, 'not today'\ndef f(): pass",
        ),
        ("_modules/spin.py", SPIN),
        (
            "_states/odd.py",
            "def f(name): return {'name': name}\ndef g(name): raise KeyError(name)",
        ),
        ("_grains/bad.py", "import boto3"),
    ])?;
    minion.file("_modules/bytes.py", b"\xff\xff")?;
    minion.call(&["saltutil.sync_modules"])?.ok()?;
    grant(&minion, "_modules/spin.py", SPIN, "limits: {time: 2s}")?;
    for (line, texts) in [
        (
            "raises.f",
            &["_modules/raises.py\", line 3", "ZeroDivisionError"][..],
        ),
        ("raises.ff", &["Did you mean 'raises.f'?"]),
        ("imports.f", &["_modules/imports.py did not load", "boto3"]),
        ("broken.f", &["_modules/broken.py", "line 2", "SyntaxError"]),
        ("bytes.f", &["Cannot read _modules/bytes.py"]),
        ("shy.f", &["not today"]),
        ("spin.f", &["spin.f was stopped", "time limit"]),
        (
            "state.single odd.f a",
            &["odd.f returned a dict without result, changes, comment"],
        ),
    ] {
        assert_fails(&call(&minion, line)?, texts);
    }
    let run = minion.apply("a: odd.g\nb: test.nop")?;
    assert_fails(&run, &["_states/odd.py\", line 2", "KeyError"]);
    assert_eq!(run.state("b")?["result"], true);
    let rendered = minion.apply("#!py\ndef run():\n    return missing")?;
    assert_fails(&rendered, &["main.sls\", line 3", "NameError"]);
    assert_fails(&minion.apply("#!jinja|py\n")?, &["must come first"]);

    let grain = call(&minion, "grains.get kernel")?;
    assert_eq!(grain.ok()?, "Linux");
    assert!(
        grain.stderr.contains("_grains/bad.py") && grain.stderr.contains("boto3"),
        "{grain}"
    );
    Ok(())
}

fn the_interpreter_is_missed_or_distrusted() -> Result<()> {
    let minion = with_files(&[("_modules/tool.py", TOOL)])?;
    let code = minion.root().join("lib/python.code");
    minion.config(&format!("python_interpreter: {}", code.display()))?;
    let advice = ["is not installed", "Install the package saltern-python"];
    assert_fails(&call(&minion, "tool.add 1 2")?, &advice);
    assert_fails(&minion.apply("#!py\ndef run(): return {}")?, &advice);
    minion.apply("a: test.nop")?.unchanged()?;

    write(&code, fs::read(interpreter()?)?)?;
    for (spoil, mend, complaint) in [
        ("chmod o+w lib/*", "chmod o-w lib/*", "chmod go-w"),
        ("chmod o+w .", "chmod o-w .", "chmod go-w"),
        ("chmod 1777 lib", "chmod 755 lib", "chmod go-w"),
        (
            "mv lib real; ln -s real lib",
            "rm lib; mv real lib",
            "is a link",
        ),
    ] {
        minion.sh(spoil)?;
        assert_fails(
            &call(&minion, "tool.add 1 2")?,
            &["is not trusted", complaint],
        );
        minion.sh(mend)?;
        assert_eq!(call(&minion, "tool.add 1 2")?.ok()?, 3);
    }
    minion.sh("truncate -s 1M lib/python.code")?;
    assert_fails(
        &call(&minion, "tool.add 1 2")?,
        &["is not the Python interpreter of this"],
    );
    Ok(())
}

fn check_says_what_loads() -> Result<()> {
    let minion = Minion::new()?.with_python()?;
    let optional = "try:\n    import ldap\nexcept ImportError:\n    ldap = None\n";
    minion.file("_states/careless.py", format!("{optional}{CARELESS}"))?;
    minion.file("main.sls", "uname: careless.ran")?;
    let check = || -> Result<Value> {
        let answer = saltern(&minion, &["check", "main", "--out=json"])?;
        Ok(serde_json::from_str(
            &answer
                .stdout
                .replace(&*minion.path("").to_string_lossy(), ""),
        )?)
    };
    let report = check()?;
    let loaded = &report["python"][0];
    assert_eq!(loaded["place"], "states/_states/careless.py", "{report}");
    assert_eq!(
        (&loaded["module"], &loaded["granted"]),
        (&json!("careless"), &json!(false))
    );
    assert_eq!(loaded["without"], json!(["ldap"]));
    assert_eq!(report["findings"][0]["kind"], "denied", "{report}");

    minion.file("main.sls", "a: test.nop")?;
    minion.file("_modules/cloud.py", "def f():\n    import boto3")?;
    minion.file("_modules/file.py", "def mine(): pass")?;
    let report = check()?;
    let found = |index: usize, place: &str, word: &str| {
        let finding = &report["findings"][index];
        assert!(
            finding["place"] == place && finding["problem"].to_string().contains(word),
            "{report}"
        );
    };
    found(0, "states/_modules/cloud.py:2", "boto3");
    found(1, "states/_modules/file.py", "replaces_builtin");
    assert_eq!(report["findings"][2], Value::Null);
    assert_eq!(call(&minion, "saltutil.list_extmods")?.ok()?, &json!({}));
    Ok(())
}
