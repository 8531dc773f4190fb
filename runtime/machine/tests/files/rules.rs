//! The modes that changes may leave.

use std::fs;

use rustix::fs::{XattrFlags, getxattr, setxattr};
use saltern_machine::Content;
use saltern_machine::file::{self, WriteOptions};
use saltern_policy::Reason;

use crate::scene::{KEY, NOBODY, Scene, mode};

const RULE: &str = "rules: [{paths: ['@/shop/**'], max_mode: '0640'}]";
const ACL: &str = "system.posix_acl_access";

#[test]
fn the_host_narrows_a_mode_that_it_chooses_and_refuses_one_that_is_asked_for() {
    let scene = Scene::new(RULE, None);
    scene.machine.secrets().add(b"correct horse");
    scene.put("conf/old", "", 0o644);
    scene.put("shop/old", "", 0o755);
    let late_key = format!("{}{KEY}", " ".repeat((256 << 10) - 20));
    let cases = [
        ("plain", "text", 0o644),
        (
            "manual",
            "A key starts with -----BEGIN PRIVATE KEY----- and goes on.",
            0o644,
        ),
        ("conf/minion.pub", &KEY.replace("PRIVATE", "PUBLIC"), 0o644),
        ("conf/minion", "id: x", 0o640),
        ("conf/old", "id: x", 0o640),
        ("shop/old", "text", 0o640),
        ("secret", "password: correct horse", 0o640),
        ("key", KEY, 0o600),
        ("late-key", &late_key, 0o600),
        ("der-key", "0\x06\x02\x01\x00\x04\x01x", 0o600),
    ];
    for (name, text, expected) in cases {
        let call = scene.author().with_state(name);
        let planned = file::plan_write(
            &call.clone().with_test(true),
            &scene.path(name),
            &Content::from_bytes(text),
            &WriteOptions::default(),
        );
        assert_eq!(
            scene.write(&call, name, text, None).unwrap(),
            expected,
            "{name}"
        );
        assert_eq!(
            (planned.unwrap(), scene.mode(name)),
            (expected, expected),
            "{name}"
        );
        assert_eq!(
            call.take_notes().len(),
            usize::from(expected != 0o644),
            "{name}"
        );
        if expected != 0o644 {
            scene.denies(Reason::Rule, || scene.write(&call, name, text, Some(0o644)));
            scene.denies(Reason::Rule, || {
                file::set_attributes(&call, &scene.path(name), &mode(Some(0o644)), true)
            });
        }
    }
}

#[test]
fn moving_and_linking_meet_the_same_rule() {
    let scene = Scene::new(RULE, None);
    let (call, wide, narrow) = (
        scene.author(),
        scene.put("wide/a", "x", 0o644),
        scene.put("narrow/a", "x", 0o640),
    );
    scene.denies(Reason::Rule, || {
        file::rename(&call, &scene.path("wide"), &scene.path("shop"))
    });
    file::make_directory(&call, &scene.path("shop"), &mode(Some(0o755))).unwrap();
    scene.denies(Reason::Rule, || {
        file::rename(&call, &wide, &scene.path("shop/a"))
    });
    scene.denies(Reason::Rule, || {
        file::hardlink(&call, &scene.path("shop/a"), &narrow)
    });
    file::hardlink(&call, &scene.path("b"), &wide).unwrap();
    file::rename(&call, &scene.path("narrow"), &scene.path("shop/narrow")).unwrap();
}

#[test]
fn a_policy_that_is_not_enforced_only_reports() {
    let scene = Scene::new(&format!("{RULE}\nenforce: false\nwrite: []"), None);
    scene.put("shop/a", "", 0o600);
    let call = scene.call(&["write"], "{name}", "shop/a");
    assert_eq!(
        scene.write(&call, "shop/a", "x", Some(0o644)).unwrap(),
        0o644
    );
    assert_eq!(
        call.take_notes()
            .iter()
            .filter(|note| note.contains("would deny"))
            .count(),
        2
    );
    scene.denies(Reason::Manifest, || scene.write(&call, "shop/b", "x", None));
}

#[test]
fn strict_refuses_setuid() {
    let scene = Scene::new("{}", None);
    scene
        .write(&scene.author(), "a", "x", Some(0o4755))
        .unwrap();
    assert_eq!(scene.mode("a"), 0o4755);
    let scene = Scene::new("profile: strict", None);
    scene.denies(Reason::Rule, || {
        scene.write(&scene.author(), "a", "x", Some(0o4755))
    });
}

#[test]
fn an_acl_survives_a_write_unless_a_rule_covers_the_path() {
    // Version 2, then the owner, a named user, the group, the mask and others.
    let entries = [
        (1_u16, 6_u16, u32::MAX),
        (2, 4, NOBODY),
        (4, 4, u32::MAX),
        (0x10, 4, u32::MAX),
        (0x20, 0, u32::MAX),
    ];
    let entry = |(tag, bits, id): (u16, u16, u32)| {
        [
            &tag.to_le_bytes()[..],
            &bits.to_le_bytes(),
            &id.to_le_bytes(),
        ]
        .concat()
    };
    let acl: Vec<u8> = 2_u32
        .to_le_bytes()
        .into_iter()
        .chain(entries.into_iter().flat_map(entry))
        .collect();
    let scene = Scene::new(RULE, None);
    let has_acl = |name: &str| getxattr(scene.path(name), ACL, &mut [0_u8; 64]).is_ok();
    for name in ["free", "shop/ruled"] {
        setxattr(scene.put(name, "", 0o640), ACL, &acl, XattrFlags::empty()).unwrap();
    }
    setxattr(
        scene.path("shop"),
        "system.posix_acl_default",
        &acl,
        XattrFlags::empty(),
    )
    .unwrap();
    scene.denies(Reason::Rule, || {
        file::rename(
            &scene.author(),
            &scene.path("free"),
            &scene.path("shop/moved"),
        )
    });
    for name in ["free", "shop/ruled", "shop/new"] {
        scene.write(&scene.author(), name, "x", None).unwrap();
        assert_eq!(
            (has_acl(name), scene.mode(name)),
            (name == "free", 0o640),
            "{name}"
        );
    }
    assert_eq!(fs::read_dir(scene.path("shop")).unwrap().count(), 2);
}
