//! A half-unpacked archive never passes for done.

use anyhow::ensure;
use libtest_mimic::Trial;

use super::{apply, apply_another, apply_with_fault, declare, predict};
use crate::support::{HttpServer, Minion, Result, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        if_missing_does_not_trust_half_an_archive: [Tool("strace")],
        the_cache_does_not_vouch_for_half_an_archive: [Tool("strace")],
        the_next_run_clears_a_killed_download: [Tool("strace")],
    ]
}

const FAULTS: [&str; 2] = ["error=EIO", "signal=KILL"];

/// Packs `salt://app.tgz`, in which a link lies between two files, and gives its digest.
fn pack(minion: &Minion, version: &str) -> Result<String> {
    minion.sh(&format!(
        "mkdir -p ../app; cd ..; echo {version} | tee app/a > app/z; ln -sf a app/link
        tar --sort=name -czf states/app.tgz app; sha256sum < states/app.tgz | head -c 64"
    ))
}

fn if_missing_does_not_trust_half_an_archive() -> Result<()> {
    for fault in FAULTS {
        let minion = Minion::new()?;
        pack(&minion, "one")?;
        let arguments = "name: $R, source: 'salt://app.tgz', if_missing: $R/app";
        declare(&minion, "archive.extracted", arguments)?;
        ensure!(!apply_with_fault(&minion, "symlinkat", 1, fault)?);
        let foreseen = predict(&minion)?;
        ensure!(foreseen.state("it")?["result"].is_null(), "{foreseen}");
        apply(&minion)?.ok()?;
        assert_eq!(minion.sh("cat app/*")?, "one\none\none\n");
        apply(&minion)?.unchanged()?;
    }
    Ok(())
}

fn the_cache_does_not_vouch_for_half_an_archive() -> Result<()> {
    let options = [
        "source_hash_update: true",
        "skip_files_list_verify: true, overwrite: true",
    ];
    for (option, fault) in options
        .iter()
        .flat_map(|it| FAULTS.map(|fault| (it, fault)))
    {
        let minion = Minion::new()?;
        let server = HttpServer::serve(minion.path("states"))?;
        for version in ["one", "two"] {
            let (url, hash) = (server.url(), pack(&minion, version)?);
            let source = format!("source: '{url}/app.tgz', source_hash: 'sha256={hash}'");
            declare(
                &minion,
                "archive.extracted",
                &format!("name: $R, {source}, {option}"),
            )?;
            ensure!(!apply_with_fault(&minion, "symlinkat", 1, fault)?);
            let answer = apply(&minion)?;
            let files = minion.sh("cat app/*; find . ../run -name '.saltern*'")?;
            ensure!(
                files == format!("{version}\n").repeat(3),
                "{option}, {fault}: {answer}\n{files}"
            );
            apply(&minion)?.unchanged()?;
        }
    }
    Ok(())
}

fn the_next_run_clears_a_killed_download() -> Result<()> {
    let minion = Minion::new()?;
    let server = HttpServer::serve(minion.path("states"))?;
    pack(&minion, "one")?;
    let arguments = format!(
        "name: $R, source: '{}/app.tgz', skip_verify: true",
        server.url()
    );
    declare(&minion, "archive.extracted", &arguments)?;
    apply(&minion)?.ok()?;
    let strays = || minion.sh("find ../run -name '.saltern*'");
    ensure!(!apply_with_fault(
        &minion,
        "?rename,?renameat",
        1,
        "signal=KILL"
    )?);
    ensure!(
        strays()?.contains("staged"),
        "the kill came at another step"
    );
    apply_another(&minion)?;
    assert_eq!(strays()?, "");
    Ok(())
}
