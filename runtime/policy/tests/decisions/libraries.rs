//! The authority of libraries, and what passes in a dry run.

use saltern_policy::{Access, Reason};

use super::*;

const OTHER: &str = "sha256:0";

/// The grant for a call of the installed library `name`.
fn library(caller: &Grant, name: &str) -> Grant {
    let module = caller.policy().library(name, DIGEST, None);
    let manifest = Manifest::parse(&manifest_json(json!([]), json!([]))).unwrap();
    caller.narrow(module.into(), &manifest.functions[0], &Dict::new(), &Host)
}

fn shop(policy: &str) -> Grant {
    library(&author(policy, None), "shop")
}

fn in_dry_run(grant: &Grant, text: &str) -> Result<(), Box<Denial>> {
    let (name, object) = text.split_once(' ').unwrap();
    let access = Access::new(Capability::from_name(name).unwrap(), object);
    grant.check(&access.request())?;
    grant.check_dry_run(&access.request())
}

#[test]
fn a_confined_library_has_only_its_entry() {
    let grant = shop("modules: {shop: {digest: DIGEST, connect: ['tcp://db:1']}}");
    let denied = [
        "connect tcp://db:2",
        "read /etc/passwd",
        "change id",
        "call cmd.run",
        "pillar a",
    ];
    decides(&grant, &["connect tcp://db:1", "call config.get"], &denied);
    assert_eq!(
        ask(&grant, "change id").unwrap_err().explanation(),
        "library shop may not run id: library shop has nothing under commands.\nTo allow it, set \
         modules.shop.commands: [id], or set trust: [shop], which gives the library its caller's authority"
    );
}

#[test]
fn a_trusted_library_has_its_callers_authority_within_its_lists() {
    let policy = "trust: [shop]\nwrite: [/srv/**]\ntenants: {blog: {read: [/a]}}
modules: {shop: {digest: DIGEST, commands: [id], probes: ['tcp://db:1']}}";
    let allowed = [
        "write /srv/a",
        "change id",
        "pillar a",
        "connect tcp://db:2",
    ];
    decides(&shop(policy), &allowed, &["write /etc/a", "change sh"]);
    assert!(!shop(policy).is_confined() && !shop(policy).is_delegated(Path::new("/srv/a")));
    let tenants = library(&author(policy, Some("blog")), "shop");
    decides(&tenants, &["read /a"], &["read /b", "change id"]);
}

#[test]
fn trust_holds_only_for_the_library_that_the_entry_names() {
    let policy = policy(
        "trust: [pinned, signed, absent]\nsigners: {a: KEY, b: KEY, c: ELSE}
modules: {pinned: {digest: DIGEST}, signed: {signer: b}, absent: {probes: ['*'], read: [/a]}}",
    )
    .unwrap();
    for (name, digest, key, is_trusted, refusal) in [
        ("pinned", DIGEST, None, true, None),
        ("pinned", OTHER, None, false, Some("another digest")),
        ("signed", OTHER, Some("KEY"), true, None),
        ("signed", OTHER, Some("ELSE"), false, Some("the signer b")),
        ("signed", OTHER, None, false, Some("the signer b")),
        ("absent", DIGEST, None, false, None),
    ] {
        let library = policy.library(name, digest, key);
        assert_eq!(library.origin.is_under_trust(), is_trusted, "{library:?}");
        let said = policy.refusal_of(&library);
        assert_eq!(said.is_some(), refusal.is_some(), "{said:?}");
        assert!(
            said.unwrap_or_default()
                .contains(refusal.unwrap_or_default())
        );
    }
    let warnings = policy.missing_libraries(|name| name != "absent");
    assert_eq!(
        Vec::from_iter(warnings.iter().map(|it| it.message.as_str())),
        [
            "trust does nothing until a library absent is installed",
            "modules.absent.probes does nothing until a library absent is installed"
        ]
    );
}

#[test]
fn only_chains_of_the_same_python_have_the_same_authority() {
    let author = author("{}", None);
    let direct = || library(&author, "shop");
    let behind_manifest = || library(&call(&author, Origin::BuiltIn, json!([]), "{}"), "shop");
    assert!(direct().is_same_authority(&direct()));
    assert!(!direct().is_same_authority(&library(&author, "blog")));
    assert!(!direct().is_same_authority(&library(&library(&author, "blog"), "shop")));
    assert!(!direct().is_same_authority(&shop("{}")));
    assert!(!behind_manifest().is_same_authority(&behind_manifest()));
}

#[test]
fn a_dry_run_passes_only_probes() {
    let requests = [
        "connect tcp://db:1",
        "connect unix:/run/db",
        "send https://db/login",
        "change /usr/bin/psql --no-align -c 'SELECT 1'",
    ];
    let entry = |keys: &str| shop(&format!("modules: {{shop: {{digest: DIGEST, {keys}}}}}"));
    let lists = "connect: ['*'], send: ['*'], commands: ['*'], write: [/**], services: ['*']";
    let listed = "probes: ['tcp://db:1', 'unix:/run/db', 'https://db/login', '/usr/bin/psql **']";
    let believed = entry(&format!("{lists}, probes: ['*']"));
    for request in requests {
        assert_eq!(in_dry_run(&entry(listed), request), Ok(()));
        assert_eq!(in_dry_run(&believed, request), Ok(()));
        let unlisted = in_dry_run(&entry("probes: ['*']"), request).unwrap_err();
        assert_eq!(unlisted.reason, Reason::Bounds, "{request}");

        let denial = in_dry_run(&entry(lists), request).unwrap_err();
        assert_eq!(denial.reason, Reason::DryRun, "{request}");
        let remedy = denial.remedy.unwrap();
        let (line, _) = remedy.split_once(", if ").unwrap();
        let line = line.strip_prefix("set modules.shop.").unwrap();
        assert_eq!(in_dry_run(&entry(line), request), Ok(()), "{line}");
    }
    for request in ["write /a", "service db"] {
        assert_eq!(
            in_dry_run(&believed, request).unwrap_err().reason,
            Reason::DryRun
        );
    }
    let some = entry(&format!("{lists}, {listed}"));
    for request in [
        "connect tcp://db:2",
        "send https://db/drop",
        "change dropdb a",
    ] {
        assert_eq!(
            in_dry_run(&some, request).unwrap_err().reason,
            Reason::DryRun
        );
    }
}

#[test]
fn python_cannot_vouch_for_itself() {
    for policy in [
        "modules: {shop: {digest: DIGEST, connect: ['*'], commands: ['*']}}",
        "trust: [shop]\nmodules: {shop: {digest: DIGEST}}",
    ] {
        decides(
            &shop(policy),
            &["connect tcp://db:1"],
            &["consult tcp://db:1", "probe id"],
        );
    }
}
