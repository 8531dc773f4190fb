//! A library's private temporary folder.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};

use saltern_machine::file::{self, Attributes, WriteOptions};
use saltern_machine::process::{self, Command, Program};
use saltern_machine::{Call, Content, Result, TemporaryFolder};
use saltern_policy::{Function, NoLookups, Reason};
use saltern_value::Dict;

use crate::scene::{NOBODY, Scene, lacks_root, mode, narrow};

fn scene(entry: &str) -> Scene {
    let digest = format!("digest: 'sha256:{}'", "0".repeat(64));
    let wide = "read: [/**], write: [/**]";
    let entries = format!("shop: {{{digest}, {entry}}}, blog: {{{digest}, {wide}}}");
    Scene::new(&format!("modules: {{{entries}}}"), None)
}

/// A call of the library `name`, and its folder.
fn library(scene: &Scene, name: &str) -> (Call, PathBuf) {
    let author = scene.author();
    let digest = format!("sha256:{}", "0".repeat(64));
    let module = author.grant().policy().library(name, &digest, None);
    let function: Function = serde_json::from_str(r#"{"name": "a.b", "kind": "state"}"#).unwrap();
    let call = author.narrow(module.into(), &function, &Dict::new(), &NoLookups);
    let folder = TemporaryFolder::new(&call).unwrap();
    (call.within(&folder), folder.path().to_owned())
}

fn write(call: &Call, path: &Path, text: &str) -> Result<u32> {
    let options = WriteOptions {
        follow: true,
        backup: true,
        ..Default::default()
    };
    file::write(call, path, &Content::from_bytes(text), &options)
}

#[test]
fn it_is_open_in_a_dry_run_and_leaves_no_trace() {
    let scene = scene("");
    let (call, folder) = library(&scene, "shop");
    let call = call.with_test(true);
    assert_eq!(call.temporary_folder(), Some(&*folder));
    let (one, two) = (folder.join("a/b/one"), folder.join("two"));
    file::make_parents(&call, &one, &Attributes::default()).unwrap();
    write(&call, &one, "old").unwrap();
    write(&call, &one, "new").unwrap();
    file::append(&call, &one, b"er").unwrap();
    file::rename(&call, &one, &two).unwrap();
    assert_eq!(fs::read_to_string(&two).unwrap(), "newer");
    file::open(&call, &two).unwrap();
    file::remove_tree(
        &narrow(&call, &["stat"], "/a", &Dict::new()),
        &folder.join("a"),
    )
    .unwrap();
    assert_eq!(file::list(&call, &folder).unwrap().len(), 1);

    assert_eq!(scene.machine.requests(), []);
    assert!(!scene.machine.settings().backup_dir.path().exists());
    drop(call);
    assert!(!folder.parent().unwrap().exists());
}

#[test]
fn another_user_reaches_a_file_only_by_its_path() {
    if lacks_root() {
        return;
    }
    let scene = scene("");
    let (call, folder) = library(&scene, "shop");
    let path = folder.join("pgpass");
    write(&call, &path, "sesame").unwrap();
    let owner = Attributes {
        user: Some(NOBODY.to_string()),
        ..mode(Some(0o600))
    };
    file::set_attributes(&call, &path, &owner, true).unwrap();
    let succeeds = |program, path: &Path| {
        let mut command = std::process::Command::new(program);
        command
            .arg(path)
            .uid(NOBODY)
            .gid(NOBODY)
            .output()
            .unwrap()
            .status
            .success()
    };
    assert!(succeeds("cat", &path));
    assert!(!succeeds("ls", &folder) && !succeeds("ls", folder.parent().unwrap()));
}

#[test]
fn it_is_no_way_out() {
    let scene = scene("write: [@/own/**], profile: standard, commands: ['*/tool', pwd]");
    let (own, other) = (
        scene.put("own/a", "own", 0o644),
        scene.put("other", "other", 0o644),
    );
    let (call, folder) = library(&scene, "shop");
    let (tool, link) = (folder.join("tool"), folder.join("link"));
    write(&call, &tool, "#!/bin/sh\n").unwrap();
    let chmod = |path: &Path, bits| file::set_attributes(&call, path, &mode(Some(bits)), true);
    chmod(&tool, 0o755).unwrap();

    scene.denies(Reason::Protected, || chmod(&tool, 0o4755));
    scene.denies(Reason::Protected, || chmod(&folder, 0o777));
    scene.denies(Reason::Protected, || {
        write(&call, &folder.join("../beside"), "")
    });
    scene.denies(Reason::Protected, || {
        file::symlink(&call, &link, &own, &mode(None))
    });
    scene.denies(Reason::Protected, || file::hardlink(&call, &link, &own));
    let command = |program: &str| Command::new(Program::Arguments(vec![program.into()]));
    scene.denies(Reason::Protected, || {
        process::run(&call, &command(tool.to_str().unwrap()))
    });
    let mut started_there = command("pwd");
    process::run(&call, &started_there).unwrap();
    started_there.folder = Some(folder.clone());
    scene.denies(Reason::Protected, || process::run(&call, &started_there));

    for crossing in [
        file::rename(&call, &tool, &own),
        file::rename(&call, &own, &tool),
        file::hardlink(&call, &own, &tool),
    ] {
        assert!(crossing.unwrap_err().to_string().contains("cross-device"));
    }
    assert!(!file::replace::plan_rename(&call, &tool, &own).unwrap());
    assert_eq!(scene.text("own/a"), "own");

    // What a program may leave there.
    std::os::unix::fs::symlink(&other, &link).unwrap();
    scene.denies(Reason::Bounds, || write(&call, &link, ""));
    fs::hard_link(&tool, folder.join("twin")).unwrap();
    scene.denies(Reason::Link, || file::open(&call, &tool));
    assert_eq!(fs::metadata(&tool).unwrap().mode() & 0o7777, 0o755);
}

#[test]
fn no_pattern_gives_it_to_another() {
    let scene = scene("");
    let ((shop, folder), (blog, _)) = (library(&scene, "shop"), library(&scene, "blog"));
    let (path, outer) = (folder.join("a"), folder.parent().unwrap());
    write(&shop, &path, "sesame").unwrap();
    scene.denies(Reason::Protected, || file::open(&blog, &path));
    scene.denies(Reason::Protected, || write(&blog, &path, ""));
    scene.denies(Reason::Protected, || file::list(&blog, outer));
    scene.denies(Reason::Protected, || file::remove_tree(&blog, outer));
    file::stat(&blog, outer, false).unwrap();
    file::open(&scene.author(), &path).unwrap();
}

#[test]
fn it_holds_no_more_than_the_limit_over_many_calls() {
    let scene = scene("limits: {disk: 64KiB}");
    let (call, _) = library(&scene, "shop");
    let (folder, text) = (TemporaryFolder::new(&call).unwrap(), "a".repeat(24 << 10));
    let store = |name: &str| {
        let call = library(&scene, "shop").0.within(&folder);
        write(&call, &folder.path().join(name), &text)
    };
    for name in ["one", "one", "one", "two"] {
        store(name).unwrap();
    }
    scene.denies(Reason::Bounds, || store("three"));
}
