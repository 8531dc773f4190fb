//! Each kind of file in `tests/saved/`, written again as editors save it.

use std::fs;

use anyhow::{Context, ensure};
use libtest_mimic::Trial;

use crate::support::{Answer, Minion, Program, Result, checkout, run, trials, write};

pub fn trials() -> Vec<Trial> {
    trials![
        every_form_gives_the_same_result,
        a_form_that_cannot_be_read_is_named,
        a_comma_may_follow_a_tag,
        undo_restores_names_that_are_not_utf8,
    ]
}

/// Each sample, and where it goes in the minion's folder.
const SAMPLES: [(&str, &str); 6] = [
    ("main.sls", "states/main.sls"),
    ("top.sls", "states/top.sls"),
    ("pillar.sls", "pillar/app.sls"),
    ("minion.conf", "conf/minion.d/réglages du site.conf"),
    ("policy.yaml", "conf/policy.d/règles du site.yaml"),
    ("app.conf.j2", "states/modèles/app conf.j2"),
];

type Save = fn(&str) -> Vec<u8>;

fn utf16(text: &str, order: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(order).collect()
}

/// Runs the highstate with one sample saved by `save`, and the others clean.
fn apply_with(changed: &str, save: Save) -> Result<(Minion, Answer)> {
    let minion = Minion::new()?;
    write(&minion.path("pillar/top.sls"), "base: {'*': [data, app]}")?;
    for (name, place) in SAMPLES {
        let text = fs::read_to_string(checkout("tests/saved").join(name))?;
        let text = text.replace("/ROOT", &minion.root().to_string_lossy());
        let bytes = if name == changed {
            save(&text)
        } else {
            text.into()
        };
        write(&minion.path(place), bytes)?;
    }
    let answer = minion.call(&["state.apply"])?;
    Ok((minion, answer))
}

fn every_form_gives_the_same_result() -> Result<()> {
    let forms: [(&str, Save); 7] = [
        ("BOM", |text| format!("\u{feff}{text}").into()),
        ("CRLF", |text| text.replace('\n', "\r\n").into()),
        ("CR", |text| text.replace('\n', "\r").into()),
        ("mixed", |text| text.replacen('\n', "\r\n", 2).into()),
        ("no final newline", |text| text.trim_end().into()),
        ("UTF-16 from Windows", |text| {
            let text = format!("\u{feff}{}", text.replace('\n', "\r\n"));
            utf16(&text, u16::to_le_bytes)
        }),
        ("UTF-16BE", |text| {
            utf16(&format!("\u{feff}{text}"), u16::to_be_bytes)
        }),
    ];
    for (name, _) in SAMPLES {
        for (form, save) in forms {
            let (minion, answer) = apply_with(name, save)?;
            let context = || format!("{name}, {form}: {answer}");
            let denied = &answer.state("too wide").with_context(context)?["outcome"];
            ensure!(denied == "denied", context());
            let mut expected = "Bienvenue à Zürich\nport 8081\n# Géré\n東京\nSão Paulo\nMalmö\n";
            // The end of a template is the end of its output.
            if (name, form) == ("app.conf.j2", "no final newline") {
                expected = expected.trim_end();
            }
            let written = minion
                .sh("cat 'mot du jour' app.conf")
                .with_context(context)?;
            ensure!(written == expected, "{name}, {form}: {written:?}");
        }
    }
    Ok(())
}

fn a_form_that_cannot_be_read_is_named() -> Result<()> {
    let forms: [(&str, Save); 3] = [
        ("Latin-1", |text| {
            let byte = |c| u8::try_from(c).unwrap_or(b'?');
            text.chars().map(byte).collect()
        }),
        ("a tab is used as indentation", |text| {
            text.replace("\n  ", "\n\t").into()
        }),
        ("no-break space", |text| {
            text.replacen(":\n", ":\u{a0}\n", 1).into()
        }),
    ];
    for (name, _) in SAMPLES {
        // Tabs and spaces are only text to a template.
        let count = if name.ends_with(".j2") {
            1
        } else {
            forms.len()
        };
        for (cause, save) in forms.into_iter().take(count) {
            let (minion, answer) = apply_with(name, save)?;
            let is_named = answer.code != 0 && answer.to_string().contains(cause);
            ensure!(is_named, "{name}, {cause}: {answer}");
            ensure!(!minion.root().join("app.conf").exists(), "{name}, {cause}");
        }
    }
    Ok(())
}

fn undo_restores_names_that_are_not_utf8() -> Result<()> {
    let minion = Minion::new()?;
    let odd = r"d/$(printf 'caf\351')";
    minion.sh(&format!("mkdir d; echo old > {odd}"))?;
    minion
        .apply("{{ pillar.root }}/d: {file.directory: [clean: true]}")?
        .ok()?;
    assert_eq!(minion.sh("ls d")?, "");
    let mut undo = minion.program(Program::Saltern.path());
    run(undo.args(["undo", "last", "-c"]).arg(minion.path("conf")))?;
    assert_eq!(minion.sh(&format!("cat {odd}"))?, "old\n");
    Ok(())
}

fn a_comma_may_follow_a_tag() -> Result<()> {
    let answer = Minion::new()?.call(&["test.arg", "[!!str, a]"])?;
    assert_eq!(answer.ok()?["args"], serde_json::json!([["", "a"]]));
    assert_eq!(answer.stderr, "");
    Ok(())
}
