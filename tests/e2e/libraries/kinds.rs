//! A library's grains, beacons, returners, sdb drivers and renderers.

use libtest_mimic::Trial;
use serde_json::json;

use super::{Wheel, install};
use crate::python::scene::{call, saltern};
use crate::support::{Minion, Result, trials};

pub fn trials() -> Vec<Trial> {
    trials![a_library_serves_each_kind: [Python]]
}

const FILES: [(&str, &str); 6] = [
    (
        "grains/site.py",
        "import logging\ndef site():\n logging.error('ran')\n return {'site': 'Halle', 'kernel': 'Other'}",
    ),
    ("modules/shop.py", "def site(): return __grains__['site']"),
    ("beacons/shop.py", "def beacon(config): return [config[0]]"),
    (
        "returners/shop.py",
        "def returner(ret): raise ValueError(ret['fun'] + ' came')",
    ),
    ("sdb/shop.py", "def get(key, profile=None): return len(key)"),
    (
        "renderers/shop.py",
        "def render(stream, *args, **kwargs): return stream.read().upper()",
    ),
];

fn a_library_serves_each_kind() -> Result<()> {
    let minion = Minion::new()?.with_python()?;
    install(&minion, "shop", &[Wheel::extension("shop", "1.0", &FILES)])?;
    minion.policy("trust: [shop]")?;
    minion.config("store: {driver: shop}")?;

    for (line, expected) in [
        (
            "grains.item site kernel",
            json!({"site": "Halle", "kernel": "Linux"}),
        ),
        ("shop.site", json!("Halle")),
        ("beacons.poll shop door=1", json!([{"door": 1}])),
        ("sys.list_returners", json!(["shop"])),
        ("sdb.get sdb://store/four", json!(4)),
        (
            "slsutil.renderer string=plum default_renderer=shop",
            json!("PLUM"),
        ),
    ] {
        assert_eq!(call(&minion, line)?.ok()?, &expected, "{line}");
    }
    let all = minion.call(&["grains.items"])?;
    assert!(
        all.value["site"] == "Halle" && all.stderr.contains("ran"),
        "{all}"
    );
    let built_in = minion.call(&["grains.get", "kernel", "--return=shop"])?;
    assert!(
        built_in.stderr.contains("grains.get came") && !built_in.stderr.contains("ran\n"),
        "{built_in}"
    );

    minion.file(
        "main.sls",
        "a: {module.run: [shop.site: [], returner: shop]}",
    )?;
    saltern(&minion, &["check", "main"])?.ok().map(drop)
}
