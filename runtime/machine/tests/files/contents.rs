//! What a call may see of a content.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use saltern_machine::file::{self, WriteOptions, path_from_text, path_to_text};
use saltern_machine::{Algorithm, Builder, Content};
use saltern_policy::Reason;

use crate::scene::{KEY, Scene};

#[test]
fn a_key_is_copied_and_compared_but_read_only_with_read_key() {
    let scene = Scene::new("{}", None);
    let path = scene.put("key", KEY, 0o600);
    let call = scene.call(&["write"], "{name}/**", "");
    let key = file::open(&call, &path).unwrap();
    assert!(key.equals(&Content::from_bytes(KEY)).unwrap());
    assert_eq!(
        file::write(&call, &scene.path("copy"), &key, &WriteOptions::default()).unwrap(),
        0o600
    );
    scene.denies(Reason::Manifest, || key.read(&call, 30, 10));
    scene.denies(Reason::Manifest, || Content::from_bytes(KEY).bytes(&call));

    let mut builder = Builder::default();
    builder.append(&call, &key).unwrap();
    let rebuilt = builder.finish().unwrap();
    scene.denies(Reason::Manifest, || rebuilt.bytes(&call));
    assert_eq!(
        key.bytes(&scene.call(&["read-key"], "{name}", "key"))
            .unwrap(),
        KEY.as_bytes()
    );
}

#[test]
fn a_tenant_cannot_carry_off_a_key_that_it_may_only_read() {
    let scene = Scene::new(
        "tenants: {shop: {read: ['@/**'], write: ['@/shop/**']}}",
        Some("shop"),
    );
    let call = scene.author();
    let copy = |content: &Content| {
        file::write(
            &call,
            &scene.path("shop/copy"),
            content,
            &WriteOptions::default(),
        )
    };
    let [key, own, text] = [("key", KEY), ("shop/key", KEY), ("text", "x")]
        .map(|(name, text)| file::open(&call, &scene.put(name, text, 0o600)).unwrap());
    copy(&own).and(copy(&text)).unwrap();
    scene.denies(Reason::Bounds, || copy(&key));
    scene.denies(Reason::Bounds, || key.hash(&call, Algorithm::Sha256));
    scene.denies(Reason::Bounds, || text.diff(&call, &key, ["", ""]));
}

#[test]
fn diffs_read_as_salts_and_hide_secrets() {
    let scene = Scene::new("{}", None);
    scene.machine.secrets().add(b"new password");
    let cases = [
        (
            "a\nb\nc\n",
            "a\nB\nc\nd",
            "@@ -1,3 +1,4 @@\n a\n-b\n+B\n c\n+d",
        ),
        ("", "a\n", "@@ -0,0 +1 @@\n+a\n"),
        ("a\n", "", "@@ -1 +0,0 @@\n-a\n"),
        (
            "pw: old password\n",
            "pw: new password\n",
            "@@ -1 +1 @@\n-<secret>\n+pw: <secret>\n",
        ),
        (
            "",
            KEY,
            "@@ -0,0 +1,3 @@\n+-----BEGIN PRIVATE KEY-----\n+<secret>\n+-----END PRIVATE KEY-----\n",
        ),
    ];
    let diff = |old: &str, new: &str| {
        Content::from_bytes(old)
            .diff(&scene.author(), &Content::from_bytes(new), ["", ""])
            .unwrap()
    };
    for (old, new, hunks) in cases {
        assert_eq!(diff(old, new), format!("--- \n+++ \n{hunks}"));
    }
    assert_eq!(diff("\0", "a"), "Replace binary file with text file");
}

#[test]
fn a_large_content_stays_on_disk_and_its_old_self_is_backed_up() {
    let scene = Scene::new("{}", None);
    let (call, path) = (scene.author(), scene.put("large", "old", 0o600));
    let mut builder = Builder::default();
    (0..40_u8)
        .try_for_each(|round| builder.write(&call, &[round; 100_000]))
        .unwrap();
    let content = builder.finish().unwrap();
    file::write(
        &call,
        &path,
        &content,
        &WriteOptions {
            backup: true,
            ..Default::default()
        },
    )
    .unwrap();
    let written = file::open(&call, &path).unwrap();
    assert_eq!(
        (content.resident(), written.resident(), written.size()),
        (0, 0, 4_000_000)
    );
    assert!(written.equals(&content).unwrap());
    assert_eq!(written.read(&call, 3_899_999, 2).unwrap(), [38, 39]);

    let backups = scene
        .machine
        .settings()
        .backup_dir
        .path()
        .join(scene.path("").strip_prefix("/").unwrap());
    let backup = fs::read_dir(backups).unwrap().next().unwrap().unwrap();
    assert_eq!(fs::read(backup.path()).unwrap(), b"old");
}

#[test]
fn any_name_survives_as_text() {
    for name in [
        &b"caf\xe9"[..],
        "caf\u{e9}".as_bytes(),
        "\u{10ffe9}\u{10ff2f}".as_bytes(),
    ] {
        let path = Path::new(OsStr::from_bytes(name));
        assert_eq!(path_from_text(&path_to_text(path)), path);
    }
}
