//! Rust that was not written with the sandbox in mind: the crates in `ordinary/`.

use std::{env, fs};

use libtest_mimic::Trial;

use super::{Desk, assert_has, builds, turn_to_build};
use crate::support::{Answer, Result, assert_holds_no_path, trials, write};

pub fn trials() -> Vec<Trial> {
    trials![std_works_or_fails_the_build]
}

const BUILD: &str = "cd ordinary/plain && saltern module build";

fn std_works_or_fails_the_build() -> Result<()> {
    let (desk, _turn) = (Desk::new()?, turn_to_build()?);
    desk.copy_in("tests/e2e/authoring/ordinary")?;
    let refusal = Answer::of(&mut desk.command(BUILD))?;
    assert_ne!(refusal.code, 0, "{refusal}");
    let uses = [
        "std::path::PathBuf::is_present uses std::path::Path::exists. Use saltern_sdk::file::exists",
        "make uses std::path::Path::is_dir. Use saltern_sdk::file::kind",
        "make uses std::path::Path::is_absolute.",
        "make uses std::fs::read_to_string. Use saltern_sdk::file::read_text",
        "make uses std::fs::write.",
        "make uses std::fs::File::open.",
        "make uses std::process::Command::output. Use saltern_sdk::process::Command",
        "make uses std::net::TcpStream::connect. Use saltern_sdk::net::connect",
        "make uses std::env::var. Use saltern_sdk::process::variables",
        "make uses std::io::Stderr::write_fmt. Use println!",
        "make uses std::time::SystemTime::now. Use saltern_sdk::clock::now",
        "make uses std::thread::spawn.",
        "make uses std::thread::sleep. Use saltern_sdk::clock::sleep",
        "plain::mistakes::START uses std::time::Instant::now.",
        "plain::prints leads to some_helper::greeting, which uses std::env::var.",
    ];
    for line in uses {
        assert_has(&refusal.stderr, line);
    }
    let listed = refusal.stderr.lines().filter(|it| it.contains(" std::"));
    assert_eq!(listed.count(), uses.len(), "{refusal}");

    write(
        &desk.path("ordinary/plain/src/mistakes.rs"),
        "pub fn make() {}",
    )?;
    let harmless = r#"printf '[package.metadata.saltern]\nharmless = ["some-helper"]\n'"#;
    desk.sh(&format!(
        "{harmless} >> ordinary/plain/Cargo.toml; {BUILD}; saltern module install -y --allow-unsigned plain.wasm"
    ))?;
    let answer = (desk.minion).call(&["--log-level=info", "plain.prints", "1"])?;
    assert_eq!(answer.ok()?, "Hello b.c 5 disabled backtrace");
    for line in ["one 1", "two", "three", "four", "from a dependency"] {
        assert_has(&answer.stderr, &format!("[INFO    ] {line}\n"));
    }
    assert_has(&answer.stderr, "] index + 4 = 5\n");

    let cargo_home = env::var_os("CARGO_HOME").map(Into::into);
    let home = env::home_dir().map(|home| home.join(".cargo"));
    let folders = [desk.minion.root(), builds(), "/registry/src".into()];
    let component = fs::read(desk.path("ordinary/plain/plain.wasm"))?;
    let text = String::from_utf8_lossy(&component);
    assert!(text.contains("some-helper-0.1.0/src/lib.rs"));
    assert_holds_no_path(
        &component,
        folders.into_iter().chain(cargo_home).chain(home),
    );
    Ok(())
}
