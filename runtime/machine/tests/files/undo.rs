//! The journal, and taking a job back.

use std::fs;
use std::os::unix::fs::{MetadataExt, chown, symlink};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use saltern_machine::file::{self, Attributes, WriteOptions, path_from_text};
use saltern_machine::journal::{self, Job, Status, Verdict};
use saltern_machine::{Call, Content};
use saltern_policy::{Capability, Request};

use crate::scene::{NOBODY, Scene, is_root, lacks_root, mode};

const NAMES: &[&str] = &["a", "b", "a/a", "a/b", "b/a", "a/a/a", "a/\u{10ffe9}"];

fn job(scene: &Scene) -> Job {
    journal::read(&scene.machine.settings().journal_dir, "1").unwrap()
}

fn verdicts(scene: &Scene, call: &Call) -> Vec<Verdict> {
    journal::undo(call, &job(scene))
        .iter()
        .map(|undone| undone.verdict)
        .collect()
}

/// Spoils the journal's last line, as if the job had been killed during its last change.
fn cut_short(scene: &Scene) {
    let path = scene.machine.settings().journal_dir.path().join("1.jsonl");
    let text = fs::read_to_string(&path).unwrap();
    fs::write(&path, &text[..text.len() - 9]).unwrap();
}

/// Tries one change. Many fail, as when their folder is missing, and that is part of the test.
fn attempt(
    scene: &Scene,
    call: &Call,
    (operation, one, other, variant): (u8, usize, usize, usize),
) {
    let [path, other] = [one, other].map(|index| scene.path(path_from_text(NAMES[index])));
    let user = (is_root() && variant == 1).then(|| "nobody".to_owned());
    let attributes = Attributes {
        user,
        ..mode([None, Some(0o700), Some(0o750)][variant])
    };
    let _ = match operation {
        0 | 1 => {
            let content = Content::from_bytes(vec![one as u8; variant * 2]);
            file::write(
                call,
                &path,
                &content,
                &WriteOptions {
                    attributes,
                    ..Default::default()
                },
            )
            .map(drop)
        }
        2 => file::make_directory(call, &path, &attributes),
        3 => file::make_parents(call, &path, &attributes).map(drop),
        4 => file::symlink(call, &path, &other, &attributes),
        5 => file::set_attributes(call, &path, &attributes, false),
        6 => file::set_times(call, &path, None, Some(variant as i64)),
        7 => file::rename(call, &path, &other),
        _ => file::remove_tree(call, &path),
    };
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn undo_restores_a_random_tree_exactly(
        changes in prop::collection::vec((0..9_u8, 0..NAMES.len(), 0..NAMES.len(), 0..3_usize), 12..36),
    ) {
        let scene = Scene::new("{}", None);
        let earlier = scene.later("0");
        changes[..12].iter().for_each(|&change| attempt(&scene, &earlier, change));
        let before = scene.snapshot();
        changes[12..].iter().for_each(|&change| attempt(&scene, &scene.author(), change));
        scene.write(&scene.author(), "last", "", None).unwrap();
        let after = scene.snapshot();

        let predicted = verdicts(&scene, &scene.later("2").with_test(true));
        prop_assert_eq!(scene.snapshot(), after);
        let report = journal::undo(&scene.later("3"), &job(&scene));
        prop_assert_eq!(scene.snapshot(), before, "{:#?}", report);
        prop_assert_eq!(predicted, report.iter().map(|undone| undone.verdict).collect::<Vec<_>>());
    }
}

#[test]
fn undo_leaves_what_changed_since_and_lists_what_it_cannot_reach() {
    let scene = Scene::new("journal: {max_file: 10}", None);
    let call = scene.author();
    for (name, text) in [
        ("kept", "old"),
        ("edited", "old"),
        ("sub/swapped", "old"),
        ("large", "more than ten bytes"),
    ] {
        scene.put(name, text, 0o644);
        scene.write(&call, name, "new", None).unwrap();
    }
    call.effect(&Request::name(Capability::Shell, "true"), |_| Ok(()))
        .unwrap();
    scene.put("edited", "own", 0o644);
    fs::rename(scene.path("sub"), scene.path("elsewhere")).unwrap();
    symlink("elsewhere", scene.path("sub")).unwrap();

    use Verdict::*;
    assert_eq!(
        verdicts(&scene, &scene.later("2")),
        [Irreversible, Irreversible, Refused, Refused, Restored]
    );
    assert_eq!(
        ["kept", "edited", "elsewhere/swapped"].map(|name| scene.text(name)),
        ["old", "own", "new"]
    );
    assert_eq!(verdicts(&scene, &scene.later("3")).last(), Some(&Unchanged));
}

#[test]
fn a_job_that_was_cut_short_can_be_undone() {
    let scene = Scene::new("{}", None);
    scene.put("a", "old", 0o644);
    scene.write(&scene.author(), "a", "new", None).unwrap();

    cut_short(&scene);
    assert_eq!(
        (job(&scene).entries[0].status, job(&scene).finished),
        (Status::Interrupted, None)
    );
    assert_eq!(verdicts(&scene, &scene.later("2")), [Verdict::Restored]);
    assert_eq!(scene.text("a"), "old");
}

#[test]
fn an_interrupted_chmod_makes_no_strangers_file_setuid() {
    if lacks_root() {
        return;
    }
    let scene = Scene::new("{}", None);
    let program = scene.put("program", "old", 0o4755);
    file::set_attributes(&scene.author(), &program, &mode(Some(0o755)), false).unwrap();
    cut_short(&scene);
    chown(&program, Some(NOBODY), None).unwrap();
    assert_eq!(verdicts(&scene, &scene.later("2")), [Verdict::Refused]);
    assert_eq!(scene.mode("program"), 0o755);

    chown(&program, Some(0), None).unwrap();
    assert_eq!(verdicts(&scene, &scene.later("3")), [Verdict::Restored]);
    assert_eq!(scene.mode("program"), 0o4755);
}

#[test]
fn a_tenant_hides_no_attempt_behind_many_denials() {
    let scene = Scene::new("tenants: {shop: {functions: [test.*]}}", Some("shop"));
    let ask = |name| scene.author().check(&Request::name(Capability::Call, name));
    for _ in 0..10_000 {
        ask("test.ping").unwrap();
        ask("cmd.run").unwrap_err();
    }
    let [allowed, denied] = ["test.ping", "cmd.run"].map(|it| ask(it).unwrap_err().to_string());
    assert_eq!(allowed, denied);
    let job = job(&scene);
    assert_eq!((job.entries.len(), job.barred), (10_000, Some(denied)));
}

#[test]
fn a_running_job_is_not_pruned() {
    let scene = Scene::new("journal: {max_size: 1}", None);
    let running = scene.later("0");
    scene.write(&running, "a", "", None).unwrap();
    scene.write(&scene.author(), "b", "", None).unwrap();
    scene.machine.finish().unwrap();
    let folder = &scene.machine.settings().journal_dir;
    assert_eq!(journal::jobs(folder).unwrap(), ["0", "1"]);
}

#[test]
fn the_journal_is_lazy_private_masked_and_pruned() {
    let scene = Scene::new("journal: {max_size: 1}", None);
    let folder = &scene.machine.settings().journal_dir;
    file::open(&scene.author(), &scene.put("a", "old", 0o644)).unwrap();
    scene.machine.finish().unwrap();
    assert!(!folder.path().exists());

    let earlier = scene.later("0");
    scene.write(&earlier, "b", "", None).unwrap();
    earlier.machine().finish().unwrap();
    scene.machine.secrets().add(b"correct horse");
    let call = scene.call(&["write"], "{name}", "a").with_state("motd");
    scene.write(&call, "a", "correct horse", None).unwrap();
    call.check(&Request::name(Capability::Shell, "echo correct horse"))
        .unwrap_err();
    assert_eq!(journal::jobs(folder).unwrap(), ["0", "1"]);
    scene.machine.finish().unwrap();
    assert_eq!(journal::jobs(folder).unwrap(), ["1"]);

    let job = job(&scene);
    let [written, denied] = &job.entries[..] else {
        panic!("{job:?}")
    };
    assert_eq!(
        (written.status, written.action.state.as_deref()),
        (Status::Done, Some("motd"))
    );
    assert_eq!(
        (denied.status, denied.action.object.as_str()),
        (Status::Denied, "echo <secret>")
    );
    assert!(
        job.used
            .iter()
            .any(|used| used.capability == Capability::Read)
    );
    assert!(
        !fs::read_to_string(folder.path().join("1.jsonl"))
            .unwrap()
            .contains("horse")
    );
    assert_eq!(fs::metadata(folder.path()).unwrap().mode() & 0o777, 0o700);
    assert!(journal::read(folder, "../1").is_err());
}

#[test]
fn a_hard_link_over_a_file_that_was_not_kept_is_no_change_of_mode() {
    let scene = Scene::new("journal: {max_file: 1}", None);
    let target = scene.put("target", "one", 0o600);
    file::hardlink(&scene.author(), &scene.put("a", "two", 0o644), &target).unwrap();
    assert_eq!(verdicts(&scene, &scene.later("2")), [Verdict::Irreversible]);
    assert_eq!(scene.mode("target"), 0o600);
}
