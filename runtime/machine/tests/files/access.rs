//! Which paths a call reaches.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, lchown, symlink};

use saltern_machine::file::{self, Attributes, WriteOptions};
use saltern_machine::{Content, load_policy};
use saltern_policy::Reason;
use saltern_value::dict;

use crate::scene::{NOBODY, Scene, lacks_root, mode, narrow};

const TENANT: &str = "tenants: {shop: {user: nobody, read: ['@/release'], write: ['@/shop/**'], limits: {disk: 64KiB}}}";

#[test]
fn a_call_writes_its_name_and_nothing_else() {
    let scene = Scene::new("{}", None);
    let call = scene.call(&["write"], "{name}", "a");
    assert_eq!(scene.write(&call, "a", "one", None).unwrap(), 0o644);
    assert_eq!(scene.text("a"), "one");
    scene.denies(Reason::Manifest, || scene.write(&call, "b", "x", None));
    scene.denies(Reason::Manifest, || scene.write(&call, "a/../b", "x", None));
    scene.denies(Reason::Manifest, || {
        scene.write(&call, "a", "x", Some(0o4755))
    });
    scene.denies(Reason::Manifest, || {
        file::symlink(&call, &scene.path("a"), "b".as_ref(), &mode(None))
    });
    scene.denies(Reason::DryRun, || {
        scene.write(&call.clone().with_test(true), "a", "x", None)
    });
    scene.denies(Reason::DryRun, || {
        file::remove(&call.clone().with_test(true), &scene.path("a"))
    });
}

#[test]
fn a_grant_follows_a_link_that_was_there_but_not_one_that_the_call_makes() {
    let scene = Scene::new("{}", None);
    scene.put("real", "old", 0o644);
    scene.put("other", "old", 0o644);
    symlink(scene.path("real"), scene.path("link")).unwrap();
    scene
        .write(
            &scene.call(&["write"], "{name}", "link"),
            "link",
            "new",
            None,
        )
        .unwrap();
    assert_eq!(scene.text("real"), "new");

    let call = scene.call(&["write", "link"], "{name}", "made");
    file::symlink(&call, &scene.path("made"), "other".as_ref(), &mode(None)).unwrap();
    scene.denies(Reason::Manifest, || scene.write(&call, "made", "new", None));
}

#[test]
fn a_users_link_leads_only_to_that_users_files() {
    if lacks_root() {
        return;
    }
    let scene = Scene::new("{}", None);
    let target = scene.put("target", "old", 0o600);
    symlink(&target, scene.path("link")).unwrap();
    lchown(scene.path("link"), Some(NOBODY), None).unwrap();
    scene.denies(Reason::Link, || {
        scene.write(&scene.author(), "link", "new", None)
    });
    scene.denies(Reason::Link, || {
        file::open(&scene.author(), &scene.path("link"))
    });
    chown(&target, Some(NOBODY), None).unwrap();
    scene.write(&scene.author(), "link", "new", None).unwrap();
    assert_eq!(
        (
            scene.text("target").as_str(),
            fs::metadata(target).unwrap().uid()
        ),
        ("new", NOBODY)
    );
}

#[test]
fn a_tenant_reads_through_a_system_link_but_not_through_its_own() {
    let scene = Scene::new(TENANT, Some("shop"));
    scene.put("lib/release", "12", 0o644);
    scene.put("private", "x", 0o600);
    scene.put("shop/own", "x", 0o600);
    symlink("lib/release", scene.path("release")).unwrap();
    symlink("../private", scene.path("shop/out")).unwrap();
    let call = scene.author();
    assert_eq!(
        file::open(&call, &scene.path("release"))
            .unwrap()
            .bytes(&call)
            .unwrap(),
        b"12"
    );
    scene.denies(Reason::Bounds, || {
        file::open(&call, &scene.path("shop/out"))
    });
    scene.denies(Reason::Bounds, || scene.write(&call, "release", "13", None));
    scene.denies(Reason::Bounds, || {
        scene.write(&call, "shop/large", &"x".repeat(70_000), None)
    });
}

#[test]
fn the_minions_own_job_distrusts_a_link_out_of_a_tenants_folder() {
    let scene = Scene::new(TENANT, None);
    scene.put("private", "x", 0o600);
    scene.put("shop/own", "x", 0o600);
    symlink("../private", scene.path("shop/out")).unwrap();
    symlink("own", scene.path("shop/in")).unwrap();
    scene.write(&scene.author(), "shop/in", "y", None).unwrap();
    scene.denies(Reason::Link, || {
        scene.write(&scene.author(), "shop/out", "y", None)
    });
}

#[test]
fn a_tenants_files_follow_their_folder_and_cannot_be_given_away() {
    if lacks_root() {
        return;
    }
    let scene = Scene::new(TENANT, Some("shop"));
    fs::create_dir_all(scene.path("shop/own")).unwrap();
    chown(scene.path("shop/own"), Some(NOBODY), None).unwrap();
    for (name, owner) in [("shop/a", 0), ("shop/own/a", NOBODY)] {
        scene.write(&scene.author(), name, "x", None).unwrap();
        assert_eq!(fs::metadata(scene.path(name)).unwrap().uid(), owner);
    }
    let give = Attributes {
        user: Some("root".into()),
        ..Default::default()
    };
    scene.denies(Reason::Bounds, || {
        file::set_attributes(&scene.author(), &scene.path("shop/own/a"), &give, true)
    });
}

#[test]
fn a_hard_link_in_an_open_folder_is_replaced_but_not_read_or_changed() {
    let scene = Scene::new("{}", None);
    let original = scene.put("original", "old", 0o600);
    let linked = scene.path("open/linked");
    fs::create_dir(scene.path("open")).unwrap();
    fs::set_permissions(scene.path("open"), fs::Permissions::from_mode(0o1777)).unwrap();
    fs::hard_link(&original, &linked).unwrap();
    scene.denies(Reason::Link, || {
        file::set_attributes(&scene.author(), &linked, &mode(Some(0o644)), true)
    });
    scene.denies(Reason::Link, || file::open(&scene.author(), &linked));
    file::open(&scene.author(), &original).unwrap();
    scene
        .write(&scene.author(), "open/linked", "new", None)
        .unwrap();
    assert_eq!(scene.text("original"), "old");
}

#[test]
fn pipes_and_loops_fail_at_once() {
    let scene = Scene::new("{}", None);
    rustix::fs::mkfifoat(rustix::fs::CWD, scene.path("pipe"), 0o600.into()).unwrap();
    symlink("loop", scene.path("loop")).unwrap();
    for (name, cause) in [("pipe", "it is a named pipe"), ("loop", "Too many levels")] {
        assert!(
            file::open(&scene.author(), &scene.path(name))
                .unwrap_err()
                .to_string()
                .contains(cause)
        );
        assert!(
            scene
                .write(&scene.author(), name, "x", None)
                .unwrap_err()
                .to_string()
                .contains(cause)
        );
    }
}

#[test]
fn the_policy_is_written_only_by_name() {
    let scene = Scene::new("write: [/**]", None);
    scene.put("conf/policy.d/a.yaml", "", 0o600);
    scene.put("conf/minion", "", 0o600);
    let call = scene.author();
    scene.denies(Reason::Protected, || {
        scene.write(&call, "conf/policy.d/b.yaml", "x", None)
    });
    scene.denies(Reason::Protected, || {
        file::rename(&call, &scene.path("conf"), &scene.path("moved"))
    });
    scene.denies(Reason::Protected, || {
        file::remove_tree(&call, &scene.path("conf"))
    });
    scene.denies(Reason::Protected, || {
        file::remove(
            &call,
            &scene.machine.settings().journal_dir.path().join("1.jsonl"),
        )
    });
    scene.write(&call, "conf/minion", "x", None).unwrap();

    let scene = Scene::new("write: [/**, '@/conf/policy.d/**']", None);
    scene.put("conf/policy.d/a.yaml", "", 0o600);
    scene
        .write(&scene.author(), "conf/policy.d/a.yaml", "x", None)
        .unwrap();
}

#[test]
fn a_policy_that_others_can_write_is_refused() {
    let scene = Scene::new("{}", None);
    assert!(load_policy(&scene.path("")).unwrap().enforces());
    scene.put("policy.d/20.yaml", "enforce: false", 0o600);
    scene.put("policy.d/10.yaml", "\u{feff}enforce: true\r\n", 0o644);
    assert!(!load_policy(&scene.path("")).unwrap().enforces());
    scene.put("policy.d/10.yaml", "", 0o646);
    assert!(
        load_policy(&scene.path(""))
            .unwrap_err()
            .to_string()
            .contains("10.yaml is writable by others")
    );
}

#[test]
fn check_cmd_has_the_authority_of_whoever_gave_it() {
    let scene = Scene::new("{}", None);
    let (path, scratch) = (scene.put("a", "valid old", 0o644), scene.path("scratch"));
    fs::create_dir(&scratch).unwrap();
    let values = dict! { "name" => path.to_str().unwrap(), "check_cmd" => "grep -q ^valid", "tmp_dir" => scratch.to_str().unwrap() };
    let options = WriteOptions {
        check: true,
        ..Default::default()
    };
    let write = |call, text: &str| file::write(call, &path, &Content::from_bytes(text), &options);

    let call = narrow(&scene.author(), &["write"], "{name}", &values);
    assert_eq!(
        write(&call, "garbage").unwrap_err().to_string(),
        "check_cmd execution failed"
    );
    assert_eq!(scene.text("a"), "valid old");
    write(&call, "valid new").unwrap();
    assert_eq!(
        (
            scene.text("a").as_str(),
            fs::read_dir(&scratch).unwrap().count()
        ),
        ("valid new", 0)
    );
    let nested = narrow(
        &scene.call(&["write"], "{name}/**", ""),
        &["write"],
        "{name}",
        &values,
    );
    scene.denies(Reason::Manifest, || write(&nested, "valid newer"));
}
