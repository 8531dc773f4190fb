//! What `saltern library` accepts and refuses, and what is left after each.

use std::fs;
use std::os::unix::fs::symlink;

use libtest_mimic::Trial;
use serde_json::{Value, json};

use super::Wheel;
use crate::support::{Answer, Minion, Program, Result, trials, write};

pub fn trials() -> Vec<Trial> {
    trials![
        installs_upgrades_and_removes,
        offers_what_salts_loader_finds: [Salt],
        a_folder_gives_what_its_wheels_do,
        wheels_may_differ_in_their_litter,
        a_failed_upgrade_leaves_the_old_library,
        one_listed_signer_signs_every_wheel,
        a_name_means_one_thing,
        a_missing_dependency_is_a_warning: [Python],
    ]
}

const INSTALL: &str = "library install --yes --allow-unsigned";
const SHOP: &str = "saltext_shop-1.0-py3-none-any.whl";
const NEXT: &str = "saltext_shop-2.0-py3-none-any.whl";
const TILL: &str = "till-1.0-py3-none-any.whl";

/// An extension whose function `shop.version` gives its version.
pub(super) fn shop(version: &str) -> Wheel {
    let module = format!("def version():\n    return {version:?}\n");
    Wheel::extension("shop", version, &[("modules/shop.py", &module)])
}

fn till() -> Wheel {
    Wheel::new("till", "1.0", &[("till/__init__.py", "")])
}

/// A minion that has those wheels at hand.
fn stocked() -> Result<Minion> {
    let minion = Minion::new()?;
    for wheel in [shop("1.0"), shop("2.0"), till()] {
        wheel.save(&minion.root())?;
    }
    Ok(minion)
}

fn saltern(minion: &Minion, words: &str) -> Result<Answer> {
    let mut command = minion.bare(Program::Saltern);
    Answer::of(
        command
            .args(words.split(' '))
            .arg("-c")
            .arg(minion.path("conf")),
    )
}

/// Runs a command that must succeed, and gives all that it printed.
pub(super) fn shown(minion: &Minion, words: &str) -> Result<String> {
    let answer = saltern(minion, words)?;
    answer.ok()?;
    Ok(answer.stdout + &answer.stderr)
}

/// Runs a command that must fail, say `why`, and change nothing.
fn refused(minion: &Minion, words: &str, why: &str) -> Result<()> {
    let before = config_files(minion)?;
    let answer = saltern(minion, words)?;
    assert_eq!(answer.code, 1, "{words}: {answer}");
    says(&answer.stderr, &[why]);
    assert_eq!(config_files(minion)?, before, "{words}");
    Ok(())
}

pub(super) fn config_files(minion: &Minion) -> Result<String> {
    minion.sh("cd ../conf; find . -type f | sort | xargs sha256sum")
}

fn listed(minion: &Minion, kind: &str) -> Result<Value> {
    Ok(serde_json::from_str(&shown(
        minion,
        &format!("{kind} list --out json"),
    )?)?)
}

pub(super) fn digest_of(minion: &Minion, paths: &str) -> Result<String> {
    let text = shown(minion, &format!("library inspect {paths}"))?;
    Ok(text.lines().next().unwrap_or_default().to_owned())
}

#[track_caller]
pub(super) fn says(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}

fn installs_upgrades_and_removes() -> Result<()> {
    let minion = stocked()?;
    let empty = config_files(&minion)?;
    assert_eq!(shown(&minion, "library list")?, "");
    refused(
        &minion,
        &format!("library install --allow-unsigned shop {SHOP}"),
        "add --yes",
    )?;
    says(
        &shown(&minion, &format!("{INSTALL} shop {SHOP} {TILL}"))?,
        &[
            "It holds saltext.shop 1.0, till 1.0.\nIt offers:\n  modules    shop\n",
            "It has no authority until the policy gives it some",
            "trust: [shop]",
            "can import only its saltext packages",
            "warning: Its imports could not be tried.",
        ],
    );
    let digest = digest_of(&minion, &format!("{TILL} {SHOP}"))?;
    let facts = json!([{"name": "shop", "digest": digest, "signer": null, "refused": null,
        "versions": {"saltext.shop": "1.0", "till": "1.0"}, "trusted": false, "shared": false}]);
    assert_eq!(listed(&minion, "library")?, facts);

    minion.policy("modules: {shop: {connect: ['tcp://db:5432']}}")?;
    says(
        &shown(&minion, &format!("{INSTALL} shop {NEXT}"))?,
        &[
            "saltext.shop goes from 1.0 to 2.0, till is dropped",
            "! Your policy gives it:\n    connect: [",
        ],
    );
    assert_eq!(minion.sh("ls ../conf/libraries.d | wc -l")?, "1\n");
    minion.policy("trust: [shop, shoq]")?;
    let warnings = "until a library shoq is installed";
    says(
        &shown(&minion, "policy check")?,
        &[warnings, "Warnings: 1."],
    );
    says(
        &shown(&minion, "library inspect shop")?,
        &["! Your policy trusts it", "SHARED, as it is trusted"],
    );
    says(
        &shown(&minion, "library list")?,
        &["unsigned  trusted  shared\n"],
    );
    says(
        &shown(&minion, &format!("{INSTALL} till {TILL}"))?,
        &["SHARED, as it is only a dependency"],
    );

    // No job changes it as a file.
    let stored = minion.sh("realpath ../conf/libraries.d/shop@*")?;
    let answer = minion.call(&["file.remove", stored.trim()])?;
    says(&answer.to_string(), &["Denied by policy"]);
    minion.sh(&format!("sed -i 's/def version/def verzion/' {stored}"))?;
    refused(
        &minion,
        "library inspect shop",
        "saltext/shop/modules/shop.py is not as it was installed",
    )?;
    minion.sh(&format!("truncate -s -1 {stored}"))?;
    says(
        &shown(&minion, "library list")?,
        &["REFUSED: library shop is damaged"],
    );

    minion.policy("this is: [no policy")?;
    shown(&minion, "library remove shop")?;
    shown(&minion, "library remove till")?;
    refused(
        &minion,
        "library remove shop",
        "no library \"shop\" is installed",
    )?;
    minion.sh("rm ../conf/policy.d/*")?;
    assert_eq!(config_files(&minion)?, empty);
    Ok(())
}

fn offers_what_salts_loader_finds() -> Result<()> {
    let minion = Minion::new()?;
    let plain = "def f():\n    return 1\n";
    let renamed = format!(
        "__virtualname__ = 'probe_c'\ndef __virtual__():\n    return __virtualname__\n{plain}"
    );
    let new = Wheel::extension(
        "new",
        "1",
        &[
            ("modules/probe_a.py", plain),
            ("modules/probe_b/__init__.py", plain),
            ("modules/probe_b/probe_inner.py", plain),
            ("modules/probe_mod.py", &renamed),
            ("modules/_probe_private.py", plain),
            ("modules/probe_data/notes.py", plain),
            ("runners/probe_runner.py", plain),
        ],
    );
    let loader = "import os\ndef dirs():\n    return [os.path.dirname(__file__) + '/modules']\n";
    let old = Wheel::new(
        "old",
        "1",
        &[("old/__init__.py", ""), ("old/loader.py", loader)],
    )
    .with("old-1.data/purelib/old/modules/probe_d.py", plain)
    .with("old-1.data/scripts/probe_script.py", plain)
    .with("old/states/probe_unnamed.py", plain)
    .with_note(
        "entry_points.txt",
        "[salt.loader]\nmodule_dirs = old.loader:dirs\n",
    );
    let site = minion.root().join("site");
    for wheel in [&new, &old] {
        wheel.save(&minion.root())?;
        wheel.unpack(&site)?;
    }
    minion.sh("cp -r site/old-1.data/purelib/* site")?;

    let mut salt = minion.command(Program::Salt);
    let salt = Answer::of(salt.env("PYTHONPATH", site).args([
        "--out=json",
        "sys.list_modules",
        "*probe*",
    ]))?;
    assert_eq!(
        *salt.ok()?,
        json!(["probe_a", "probe_b", "probe_c", "probe_d"])
    );
    says(
        &shown(
            &minion,
            "library inspect saltext_new-1-py3-none-any.whl old-1-py3-none-any.whl",
        )?,
        &["It offers:\n  modules    probe_a, probe_b, probe_d, probe_mod (probe_c)\n\n"],
    );
    Ok(())
}

fn a_folder_gives_what_its_wheels_do() -> Result<()> {
    let minion = stocked()?;
    let site = minion.root().join("venv/lib/python3.12/site-packages");
    shop("1.0").unpack(&site)?;
    till()
        .with_note("RECORD", "pip's")
        .with("till/__pycache__/a.pyc", "")
        .unpack(&site)?;
    write(
        &site.join("till/_fast.cpython-312-x86_64-linux-gnu.so"),
        "ELF",
    )?;
    write(&minion.root().join("secret"), "swordfish")?;
    symlink(minion.root().join("secret"), site.join("till/out.py"))?;
    symlink("..", site.join("till/round"))?;
    minion.sh(&format!("mkfifo {}/pipe", site.display()))?;
    assert_eq!(
        digest_of(&minion, "venv")?,
        digest_of(&minion, &format!("{SHOP} {TILL}"))?
    );

    write(&site.join("cart.pth"), "/home/me/cart\n")?;
    says(
        &shown(&minion, &format!("{INSTALL} shop {}", site.display()))?,
        &[
            "is left out: that of till.",
            "is left out: it is a link that leads out of the folder",
            "is left out: it is a link to a folder above it",
            "is left out: it is neither a file nor a folder",
            "warning: cart.pth in ",
        ],
    );
    minion.sh("! grep -rq swordfish ../conf")?;
    refused(
        &minion,
        &format!("{INSTALL} shop {}/till", site.display()),
        "it is one package",
    )?;
    refused(
        &minion,
        &format!("{INSTALL} shop ."),
        "it is a folder of wheels",
    )?;
    refused(
        &minion,
        &format!("{INSTALL} shop ../conf"),
        "it holds no Python package",
    )
}

fn wheels_may_differ_in_their_litter() -> Result<()> {
    let minion = Minion::new()?;
    shop("1.0").with("LICENSE", "MIT").save(&minion.root())?;
    till().with("LICENSE", "BSD").save(&minion.root())?;
    let (forth, back) = (format!("{SHOP} {TILL}"), format!("{TILL} {SHOP}"));
    assert_eq!(digest_of(&minion, &forth)?, digest_of(&minion, &back)?);
    says(
        &shown(&minion, &format!("{INSTALL} shop {forth}"))?,
        &["differ in LICENSE"],
    );
    Ok(())
}

fn a_failed_upgrade_leaves_the_old_library() -> Result<()> {
    let minion = stocked()?;
    shown(&minion, &format!("{INSTALL} shop {SHOP}"))?;
    let upgrade = format!("{INSTALL} shop {NEXT} {TILL}");
    for (path, size, why) in [
        ("../escape.py", 1, "is not a plain path"),
        ("/etc/escape.py", 1, "is not a plain path"),
        ("a\n0 0 forged.py", 1, "is not a plain path"),
        (
            "saltext_shop-2.0.data/purelib/../a.py",
            1,
            "is not a plain path",
        ),
        (
            "till/__init__.py",
            1,
            "clashes with till/__init__.py of saltext_shop",
        ),
        ("till", 1, "clashes with till of saltext_shop"),
        ("bomb", (64 << 20) + 1, "bomb is larger than 64 MiB"),
    ] {
        shop("2.0").with(path, vec![0; size]).save(&minion.root())?;
        refused(&minion, &upgrade, why)?;
    }
    let next = shop("2.0").save(&minion.root())?;
    let mut bytes = fs::read(&next)?;
    write(&next, &bytes[..bytes.len() / 2])?;
    refused(&minion, &upgrade, "it is not a wheel")?;
    // This is in the first file's packed bytes.
    bytes[75] ^= 1;
    write(&next, bytes)?;
    refused(
        &minion,
        &upgrade,
        "cannot read saltext_shop-2.0.dist-info/METADATA",
    )?;
    refused(
        &minion,
        &format!("{INSTALL} shop absent.whl"),
        "cannot read absent.whl",
    )?;
    refused(
        &minion,
        &format!("{INSTALL} shop oci://localhost/shop"),
        "local wheels and folders",
    )?;

    // This one fails only once its files are in place.
    shop("2.0").save(&minion.root())?;
    let pin = format!(
        "modules: {{shop: {{digest: '{}'}}}}",
        digest_of(&minion, SHOP)?
    );
    write(&minion.path("conf/policy.d/pin.yaml"), pin)?;
    refused(&minion, &upgrade, "names another digest")?;
    minion.sh("echo '    read: [/srv]' >> ../conf/policy.d/library-shop.yaml")?;
    refused(&minion, &upgrade, "has been edited")?;
    assert_eq!(
        listed(&minion, "library")?[0]["versions"],
        json!({"saltext.shop": "1.0"})
    );
    Ok(())
}

/// Signs `files` with a new key, and gives the line under `signers` that trusts it.
pub(super) fn sign(minion: &Minion, files: &str, signer: &str) -> Result<String> {
    shown(
        minion,
        &format!("module sign {files} --key {signer}.key --new-key --no-password"),
    )?;
    Ok(format!(
        "  {signer}: {}",
        minion.sh(&format!("tail -n 1 {signer}.pub"))?
    ))
}

fn one_listed_signer_signs_every_wheel() -> Result<()> {
    let minion = stocked()?;
    let install = format!("library install --yes shop {SHOP} {TILL}");
    refused(&minion, &install, &format!("{SHOP} is not signed"))?;
    let acme = sign(&minion, SHOP, "acme")?;
    refused(
        &minion,
        &install,
        "signed by a key that the policy does not list",
    )?;
    let other = sign(&minion, &format!("{TILL} {NEXT}"), "other")?;
    minion.policy(&format!("signers:\n{acme}{other}"))?;
    refused(&minion, &install, "have different signers")?;
    shown(&minion, &format!("module sign {TILL} --key acme.key"))?;
    says(&shown(&minion, &install)?, &["Signed by acme."]);
    assert_eq!(listed(&minion, "library")?[0]["signer"], "acme");

    let upgrade = format!("{INSTALL} shop {NEXT}");
    refused(
        &minion,
        &upgrade,
        "the installed shop is signed by acme, and this one is not",
    )?;
    minion.sh(&format!("cp {SHOP}.minisig {NEXT}.minisig"))?;
    refused(&minion, &upgrade, "it has changed since acme signed it")?;

    // The operator's own entry decides, even once the library is gone.
    shown(&minion, "library remove shop")?;
    minion.policy(&format!(
        "signers:\n{acme}modules: {{shop: {{signer: acme}}}}"
    ))?;
    minion.sh(&format!("rm {NEXT}.minisig"))?;
    refused(&minion, &upgrade, "who has not signed this library")?;
    shown(&minion, &install).map(drop)
}

fn a_name_means_one_thing() -> Result<()> {
    let minion = stocked()?;
    minion.install_guest("rogue")?;
    let install_module = "module install --yes --allow-unsigned ../modules/rogue.wasm";
    shown(&minion, &format!("{INSTALL} rogue {SHOP}"))?;
    refused(&minion, install_module, "which an installed library has")?;
    shown(&minion, "library remove rogue")?;
    shown(&minion, install_module)?;
    let modules = listed(&minion, "module")?;
    assert!(
        modules[0]["name"] == "rogue" && modules[0]["amounts_to_root"] == true,
        "{modules}"
    );
    says(
        &shown(&minion, "module list")?,
        &["unsigned  amounts to root\n"],
    );
    for (name, why) in [
        ("rogue", "an installed module has that name"),
        ("tree", "the tree's own Python"),
        ("pkg", "that is a built-in module"),
        ("../shop", "letters, digits"),
        (TILL, "comes before the paths"),
    ] {
        refused(&minion, &format!("{INSTALL} {name} {SHOP}"), why)?;
    }
    refused(
        &minion,
        "library remove rogue",
        "no library \"rogue\" is installed",
    )
}

fn a_missing_dependency_is_a_warning() -> Result<()> {
    let minion = Minion::new()?.with_python()?;
    let wheel = shop("1.0")
        .with("saltext/shop/modules/cart.py", "import till.drawer\n")
        .with("saltext/shop/states/cart.py", "from till import drawer\n")
        .with("saltext/shop/modules/quick.py", "import fast\n")
        .with("saltext/shop/modules/win_shop.py", "import win32api\n")
        .with(
            "saltext/shop/modules/keen.py",
            "open('/etc/hostname').read()\n",
        )
        .with("fast.cpython-312-x86_64-linux-gnu.so", "ELF");
    wheel.save(&minion.root())?;
    let screen = shown(&minion, &format!("{INSTALL} shop {SHOP}"))?;
    says(
        &screen,
        &[
            "warning: modules/cart, states/cart cannot load: till is missing.",
            "warning: modules/quick cannot load: fast needs native code",
            "warning: modules/keen cannot load: its import needs authority.",
        ],
    );
    assert_eq!(screen.matches("warning:").count(), 3, "{screen}");
    assert_eq!(minion.call(&["shop.version"])?.ok()?, "1.0");
    Ok(())
}
