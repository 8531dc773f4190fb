//! Calling a library's functions.

use std::fs;

use libtest_mimic::Trial;
use serde_json::json;

use super::{Wheel, install};
use crate::python::scene::{assert_fails, call, entry, saltern, with_files};
use crate::support::{Minion, Program, Result, checkout, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        a_library_fills_in_what_nothing_else_has: [Python],
        an_interpreter_lasts_while_its_authority_is_the_same: [Python],
        only_a_shared_library_can_be_imported: [Python],
        the_temporary_folder_needs_no_grant_and_is_removed: [Python],
        a_file_that_said_no_is_asked_again_after_a_reload: [Python],
        damage_is_mended_or_named: [Python],
        salts_own_modules_and_package_work: [Python, Salt],
        the_standard_library_lacks_only_what_the_manual_says: [Python],
    ]
}

fn with_extension(name: &str, files: &[(&str, &str)]) -> Result<Minion> {
    let minion = Minion::new()?.with_python()?;
    install(&minion, name, &[Wheel::extension(name, "1.0", files)])?;
    Ok(minion)
}

fn a_library_fills_in_what_nothing_else_has() -> Result<()> {
    let shop = r#"
__virtualname__ = "shop"
__virtual_aliases__ = ("store",)
__func_alias__ = {"list_": "list"}
def __virtual__(): return __virtualname__
def list_(): return "library"
def price(): return "library"
def both(): return [__salt__["shop.list"](), __salt__["test.more"](), "shop.nothing" in __salt__]
def others(): return [__salt__["shop.price"](), __salt__["test.ping"]()]
"#;
    let needy = r#"
try:
    import sprockets
except ImportError:
    sprockets = None
def __virtual__(): return bool(sprockets), "it needs sprockets"
def turn(): pass
"#;
    let files = [
        ("modules/shop_mod.py", shop),
        ("modules/needy.py", needy),
        (
            "modules/test.py",
            "def ping(): return 'library'\ndef more(): return 'more'",
        ),
    ];
    let minion = with_files(&[("_modules/shop.py", "def price(): return 'tree'")])?;
    install(&minion, "shop", &[Wheel::extension("shop", "1.0", &files)])?;
    for (function, value) in [
        ("shop.list", json!("library")),
        ("store.list", json!("library")),
        ("shop.price", json!("tree")),
        ("test.ping", json!(true)),
        ("test.more", json!("more")),
        // Its own functions need no grant.
        ("shop.both", json!(["library", "more", false])),
        (
            "sys.list_functions store",
            json!(["store.both", "store.list", "store.others", "store.price"]),
        ),
    ] {
        assert_eq!(*call(&minion, function)?.ok()?, value, "{function}");
    }
    assert_fails(
        &call(&minion, "shop.others")?,
        &["library shop may not call shop.price"],
    );
    minion.policy("trust: [shop]")?;
    assert_eq!(*call(&minion, "shop.others")?.ok()?, json!(["tree", true]));

    assert_fails(
        &call(&minion, "shop.lisst")?,
        &["Did you mean 'shop.list'?"],
    );
    let reason = "saltext/shop/modules/needy.py of library shop did not load";
    assert_fails(
        &call(&minion, "needy.turn")?,
        &[reason, "could not import sprockets"],
    );
    minion.config("disable_modules: [store]")?;
    assert_fails(&call(&minion, "store.list")?, &["not available"]);
    Ok(())
}

fn an_interpreter_lasts_while_its_authority_is_the_same() -> Result<()> {
    let module = r#"
def count():
    __context__["calls"] = __context__.get("calls", 0) + 1
    return __context__["calls"]
def spin():
    while True: pass
"#;
    let state = r#"
def counted(name):
    comment = f"{__salt__['tally.count']()} {__low__['__id__']} {__opts__['test']}"
    return {"name": name, "result": True, "changes": {}, "comment": comment}
"#;
    let go_between = "def count(): return __salt__['tally.count']()";
    let minion = with_files(&[("_modules/between.py", go_between)])?;
    let files = [("modules/tally.py", module), ("states/tally.py", state)];
    install(
        &minion,
        "tally",
        &[Wheel::extension("tally", "1.0", &files)],
    )?;
    let between = entry(
        "_modules/between.py",
        go_between,
        "functions: [tally.count]",
    );
    minion.policy(&format!(
        "modules: {{{between}, tally: {{limits: {{time: 2s}}}}}}"
    ))?;
    let sls = "
a: tally.counted
b: tally.counted
before: {test.nop: [prereq: [tally: dry]]}
dry: tally.counted
confined: {module.run: [name: between.count]}
c: tally.counted
stopped: {module.run: [name: tally.spin]}
d: tally.counted";
    // The dry run for `prereq` is counted apart.
    let answer = minion.apply(sls)?;
    for (id, comment) in [
        ("a", "1 a False"),
        ("b", "2 b False"),
        ("dry", "3 dry False"),
        ("c", "4 c False"),
        ("d", "1 d False"),
    ] {
        assert_eq!(answer.state(id)?["comment"], comment, "{answer}");
    }
    assert_eq!(answer.state("confined")?["changes"]["ret"], 1, "{answer}");
    assert_eq!(answer.state("stopped")?["result"], false, "{answer}");
    assert_eq!(call(&minion, "tally.count")?.ok()?, 1);
    Ok(())
}

fn only_a_shared_library_can_be_imported() -> Result<()> {
    let reader = r#"
import importlib, importlib.metadata, importlib.resources, os
def name(module): return importlib.import_module(module).NAME
def version(project): return importlib.metadata.version(project)
def data(package): return importlib.resources.files(package).joinpath("data.txt").read_text()
def exists(path): return os.path.exists(path)
"#;
    let minion = with_extension("app", &[("modules/app.py", reader)])?;
    // The guard of private keys would refuse this text as a file.
    let key = "-----BEGIN PRIVATE KEY-----\nMC4CAQAwBQYDK2VwBCIEIA==\n-----END PRIVATE KEY-----\n";
    let files = [
        ("gears/__init__.py", "NAME = 'gears'"),
        ("gears/data.txt", key),
    ];
    install(&minion, "gears", &[Wheel::new("gears", "2.5", &files)])?;
    let files = [
        ("modules/other.py", ""),
        ("utils/words.py", "NAME = 'words'"),
    ];
    let other = Wheel::extension("other", "1.0", &files).with("cogs.py", "NAME = 'cogs'");
    install(&minion, "other", &[other])?;

    for (line, value) in [
        ("app.name gears", json!("gears")),
        ("app.version gears", json!("2.5")),
        ("app.data gears", json!(key)),
        ("app.name saltext.other.utils.words", json!("words")),
        ("app.exists /saltern/libraries/gears/gears", json!(true)),
        ("app.exists /saltern/libraries/other/cogs.py", json!(false)),
    ] {
        assert_eq!(*call(&minion, line)?.ok()?, value, "{line}");
    }
    assert_fails(
        &call(&minion, "app.name cogs")?,
        &["No module named 'cogs'"],
    );
    minion.policy("trust: [other]")?;
    assert_eq!(call(&minion, "app.name cogs")?.ok()?, "cogs");

    minion.file(
        "_modules/own.py",
        "import gears\ndef name(): return gears.NAME",
    )?;
    call(&minion, "saltutil.sync_all")?.ok()?;
    assert_eq!(call(&minion, "own.name")?.ok()?, "gears");
    Ok(())
}

fn the_temporary_folder_needs_no_grant_and_is_removed() -> Result<()> {
    let state = r#"
import os, tempfile
def drafted(name):
    descriptor, path = tempfile.mkstemp()
    with os.fdopen(descriptor, "w") as draft:
        draft.write(name)
    assert open(path).read() == name
    return {"name": name, "result": True, "changes": {}, "comment": path}
"#;
    let minion = with_extension("notes", &[("states/notes.py", state)])?;
    minion.file("main.sls", "a: notes.drafted")?;
    for test in ["test=True", "test=False"] {
        let answer = minion.call(&["state.apply", "main", test])?;
        answer.unchanged()?;
        let path = answer.state("a")?["comment"].as_str().unwrap_or_default();
        let folder = std::path::Path::new(path).parent();
        assert!(folder.is_some_and(|it| !it.exists()), "{answer}");
    }
    Ok(())
}

fn a_file_that_said_no_is_asked_again_after_a_reload() -> Result<()> {
    let state = r#"
import os
def __virtual__(): return os.path.exists(__pillar__["root"] + "/tool"), "there is no tool"
def used(name): return {"name": name, "result": True, "changes": {}, "comment": ""}
"#;
    let minion = with_extension("tool", &[("states/tool.py", state)])?;
    minion.policy("trust: [tool]")?;
    let sls = "
early: tool.used
{{ pillar.root }}/tool: {file.touch: [reload_modules: true]}
late: tool.used";
    let answer = minion.apply(sls)?;
    let early = answer.state("early")?["comment"].to_string();
    assert!(early.contains("there is no tool"), "{answer}");
    assert_eq!(answer.state("late")?["result"], true, "{answer}");
    Ok(())
}

fn damage_is_mended_or_named() -> Result<()> {
    let files = [
        ("modules/shop.py", "def open(): return True"),
        ("modules/typo.py", "def (: pass"),
    ];
    let minion = with_extension("shop", &files)?;
    assert_fails(&call(&minion, "typo.any")?, &["Cannot compile", "typo.py"]);

    let cached =
        minion.sh("find .. -path '*/saltern/code/*' -type f -print -exec truncate -s 40 {} +")?;
    assert!(!cached.is_empty(), "installing compiled nothing");
    assert_eq!(call(&minion, "shop.open")?.ok()?, true);

    for file in fs::read_dir(minion.path("conf/libraries.d"))? {
        fs::write(file?.path(), "nonsense")?;
    }
    assert_fails(&call(&minion, "shop.open")?, &["library shop is damaged"]);
    // A job that needs no library opens none.
    let answer = minion.apply("{{ grains.get('absent', 'a') }}: test.nop")?;
    assert_eq!((answer.code, &*answer.stderr), (0, ""), "{answer}");
    Ok(())
}

fn salts_own_modules_and_package_work() -> Result<()> {
    let user = r#"
import salt.config, salt.utils.dictupdate, salt.utils.files, salt.utils.path, salt.exceptions
def nested(): return salt.utils.dictupdate.append_dict_key_value({}, "a:b", 1)
def utility(): return __utils__["stringutils.camel_to_snake_case"]("OneTwo")
def shell(): return bool(salt.utils.path.which("sh"))
def caught():
    try:
        __salt__["test.exception"]("on purpose")
    except salt.exceptions.CommandExecutionError:
        return True
"#;
    let minion = with_files(&[("_modules/own.py", user)])?;
    let venv = Program::Salt.venv().unwrap_or_default();
    let flags = ["library", "install", "--yes", "--allow-unsigned", "salt"];
    saltern(&minion, &[&flags[..], &[&venv.to_string_lossy()]].concat())?.ok()?;
    let extension = Wheel::extension("ext", "1.0", &[("modules/ext.py", user)]);
    install(&minion, "ext", &[extension])?;
    // None of this needs a grant, and so importing Salt does not.
    for module in ["own", "ext"] {
        for (function, value) in [
            ("nested", json!({"a": {"b": [1]}})),
            ("utility", json!("one_two")),
            ("shell", json!(true)),
        ] {
            let answer = call(&minion, &format!("{module}.{function}"))?;
            assert_eq!((answer.ok()?, &*answer.stderr), (&value, ""), "{answer}");
        }
    }

    minion.policy("trust: [salt, ext]")?;
    minion.sh("git init -q -b main repo; git -C repo -c user.name=a -c user.email=a@b commit -q --allow-empty -m a")?;
    minion.sh("echo '<a><b>text</b></a>' >data.xml")?;
    assert_eq!(call(&minion, "ext.caught")?.ok()?, true);
    for (line, value) in [
        ("xml.get_value $ROOT/data.xml .//b", "text"),
        // One function of a module that is built in, which hands `cmd` a callback.
        ("git.symbolic_ref $ROOT/repo HEAD", "refs/heads/main"),
        // It uses Salt's own loader.
        ("out.string_format text out=json", "\"text\""),
    ] {
        assert_eq!(call(&minion, line)?.ok()?, value, "{line}");
    }
    let made = call(&minion, "temp.file")?;
    Ok(fs::remove_file(made.ok()?.as_str().unwrap_or_default())?)
}

fn the_standard_library_lacks_only_what_the_manual_says() -> Result<()> {
    let module = r#"
import importlib, sys
def lacking():
    found = []
    for name in sorted(name for name in sys.stdlib_module_names if name[0] != "_"):
        try:
            importlib.import_module(name)
        except ImportError:
            found.append(name)
    return found
"#;
    let minion = with_files(&[("_modules/standard.py", module)])?;
    let manual = fs::read_to_string(checkout("docs/python-surface.md"))?;
    let rows = manual.lines().filter(|line| line.starts_with("| Absent"));
    let mut listed = Vec::from_iter(rows.flat_map(|row| row.split('`').skip(1).step_by(2)));
    listed.sort_unstable();
    assert_eq!(*call(&minion, "standard.lacking")?.ok()?, json!(listed));
    Ok(())
}
