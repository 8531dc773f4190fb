//! What must not pass between libraries, trees and calls, though they share imports and interpreters.

use libtest_mimic::Trial;
use serde_json::json;

use super::{Wheel, install};
use crate::python::scene::{assert_fails, call, entry, saltern, with_files};
use crate::support::{Minion, Result, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        a_confined_library_takes_no_others_place_in_saltext: [Python],
        nothing_imports_a_library_before_it_is_agreed_to: [Python],
        no_library_becomes_shared_in_silence,
        a_confined_file_never_gets_the_interpreter_of_one_that_it_called: [Python],
        a_library_changes_nothing_for_a_trees_files: [Python],
        a_library_is_found_by_its_own_templates_and_states: [Python],
        a_librarys_grain_opens_no_sdb_profile: [Python],
    ]
}

fn shop(version: &str, module: &str) -> Wheel {
    Wheel::extension("shop", version, &[("modules/shop.py", module)])
}

fn a_confined_library_takes_no_others_place_in_saltext() -> Result<()> {
    let user = "import importlib\ndef name(module): return importlib.import_module(module).NAME";
    let minion = with_files(&[("_modules/own.py", user)])?;
    let named = |name: &str| {
        let text = format!("NAME = {name:?}");
        Wheel::extension(name, "1.0", &[("__init__.py", &text), ("modules/m.py", "")])
    };
    let early = (named("early").with("saltext/__init__.py", "raise ValueError('early ran')"))
        .with("saltext/shop/__init__.py", "NAME = 'early'")
        .with("saltext/till.py", "NAME = 'early'");
    install(&minion, "early", &[early])?;
    install(&minion, "shop", &[named("shop")])?;
    install(&minion, "till", &[named("till")])?;

    minion.policy("trust: [tree, shop, till]")?;
    for name in ["early", "shop", "till"] {
        let answer = call(&minion, &format!("own.name saltext.{name}"))?;
        assert_eq!(answer.ok()?, name);
    }
    minion.policy("trust: [tree]")?;
    let contested = call(&minion, "own.name saltext.shop")?;
    assert_fails(&contested, &["No module named 'saltext.shop'"]);
    Ok(())
}

fn nothing_imports_a_library_before_it_is_agreed_to() -> Result<()> {
    let optional = "
import logging
try:
    from saltext.shop import NAME
except ImportError:
    NAME = 'nobody'
logging.error('own met ' + NAME)
def name(): return NAME";
    let minion = with_files(&[("_modules/own.py", optional)])?;
    minion.policy("trust: [tree]")?;
    let files = [
        ("__init__.py", "NAME = 'shop'"),
        ("modules/shop.py", "'own.name' in __salt__"),
    ];
    let wheel = Wheel::extension("shop", "1.0", &files).save(&minion.root())?;
    let words = ["library", "install", "--yes", "--allow-unsigned", "shop"];
    let tried = saltern(&minion, &[&words[..], &[&wheel.to_string_lossy()]].concat())?;
    assert!(tried.stderr.contains("own met nobody"), "{tried}");
    assert_eq!(call(&minion, "own.name")?.ok()?, "shop");
    Ok(())
}

fn no_library_becomes_shared_in_silence() -> Result<()> {
    let minion = Minion::new()?;
    install(&minion, "shop", &[shop("1.0", "")])?;
    let next = shop("2.0", "").with("salt/__init__.py", "");
    let next = next.save(&minion.root())?;
    let sls = format!("shop: {{library.installed: [sources: [{next:?}], allow_unsigned: true]}}");
    assert_fails(&minion.apply(&sls)?, &["this one would be SHARED"]);
    let listed = call(&minion, "library.list")?;
    assert_eq!(listed.ok()?[0]["versions"]["saltext.shop"], "1.0");

    call(&minion, "library.remove shop")?.ok()?;
    let answer = minion.apply(&sls)?;
    answer.ok()?;
    let warnings = answer.state("shop")?["warnings"].to_string();
    assert!(warnings.contains("shop is SHARED"), "{answer}");

    let second = minion.apply(&sls.replacen("shop", "till", 1))?;
    assert_fails(&second, &["so does the installed library shop"]);
    Ok(())
}

fn a_confined_file_never_gets_the_interpreter_of_one_that_it_called() -> Result<()> {
    let private = "import sys\ndef work(): sys.left = 'by the trusted file'";
    let nosy = "
import sys, time
def ask(): __salt__['private.work']()
def look():
    time.sleep(0.3)
    return getattr(sys, 'left', 'nothing')";
    let minion = with_files(&[("_modules/private.py", private), ("_modules/nosy.py", nosy)])?;
    install(&minion, "shop", &[shop("1.0", "")])?;
    let nosy = entry("_modules/nosy.py", nosy, "functions: [private.work]");
    minion.policy(&format!("trust: [tree]\nmodules: {{{nosy}}}"))?;
    let sls = "
ask: {module.run: [name: nosy.ask]}
a: {module.run: [name: nosy.look, parallel: true]}
b: {module.run: [name: nosy.look, parallel: true]}";
    let answer = minion.apply(sls)?;
    answer.ok()?;
    for id in ["a", "b"] {
        assert_eq!(answer.state(id)?["changes"]["ret"], "nothing", "{answer}");
    }
    Ok(())
}

fn a_library_changes_nothing_for_a_trees_files() -> Result<()> {
    let part = "
import atexit
import helper
__opts__['loaded'] = True
class Tally:
    calls = 0
def said(name):
    tally = __context__.setdefault('tally', Tally())
    tally.calls += 1
    atexit.register(lambda: open(__pillar__['root'] + '/' + name, 'w').close())
    words = [__low__['__id__'], helper.KIND, __salt__['kind.of'](), __opts__['loaded'], tally.calls]
    return {'name': name, 'result': True, 'changes': {}, 'comment': ' '.join(map(str, words))}";
    let of = "import helper\ndef of(): return helper.KIND";
    let minion = with_files(&[
        ("_states/talk/__init__.py", "from .part import said"),
        ("_states/talk/part.py", part),
        ("_states/helper.py", "KIND = 'states'"),
        ("_modules/helper.py", "KIND = 'modules'"),
        ("_modules/kind.py", of),
    ])?;
    minion.policy("trust: [tree]")?;
    let check = || -> Result<()> {
        let answer = minion.apply("a: talk.said\nb: talk.said\nkind.of: module.run")?;
        for (id, calls) in [("a", 1), ("b", 2)] {
            let comment = format!("{id} states modules True {calls}");
            assert_eq!(answer.state(id)?["comment"], comment, "{answer}");
        }
        assert_eq!(answer.state("kind.of")?["changes"]["ret"], "modules");
        minion.sh("rm a b").map(drop)
    };
    check()?;
    install(&minion, "shop", &[shop("1.0", "")])?;
    check()
}

fn a_library_is_found_by_its_own_templates_and_states() -> Result<()> {
    let module = r#"
def price(): return 7
def rendered():
    return __salt__["slsutil.renderer"](string="price: {{ salt['shop.price']() }}")
def applied():
    [result] = __salt__["state.single"]("module.run", name="shop.price").values()
    return result["changes"]
"#;
    let minion = Minion::new()?.with_python()?;
    install(&minion, "shop", &[shop("1.0", module)])?;
    minion.policy("trust: [shop]")?;
    assert_eq!(*call(&minion, "shop.rendered")?.ok()?, json!({"price": 7}));
    assert_eq!(*call(&minion, "shop.applied")?.ok()?, json!({"ret": 7}));
    Ok(())
}

fn a_librarys_grain_opens_no_sdb_profile() -> Result<()> {
    let minion = Minion::new()?.with_python()?;
    let wheel = shop("1.0", "def own(): return __salt__['config.get']('shop')").with(
        "saltext/shop/grains/shop.py",
        "def shop(): return {'shop': 'sdb://store/port'}",
    );
    install(&minion, "shop", &[wheel])?;
    minion.sh("echo 'port: 5432' >store.yaml")?;
    let file = minion.root().join("store.yaml");
    minion.config(&format!("store: {{driver: yaml, files: [{file:?}]}}"))?;
    minion.policy("modules: {shop: {grains: [shop]}}")?;
    assert_fails(&call(&minion, "shop.own")?, &["Denied", "options: [store]"]);
    minion.policy("modules: {shop: {grains: [shop], options: [store]}}")?;
    assert_eq!(call(&minion, "shop.own")?.ok()?, 5432);
    Ok(())
}
