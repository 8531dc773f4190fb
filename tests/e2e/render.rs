//! Templates and renderer pipelines. Each line of `tests/render/*.txt` is a template, with `⏎` for
//! a newline, which must give Salt's bytes, or fail in both if it begins with `{# fails #}`.

use std::fs;

use libtest_mimic::Trial;

use crate::support::{Minion, Program, Result, checkout, run, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        snippets_give_salts_bytes: [Salt],
        generated_samples_give_salts_text: [Salt],
        pipelines_give_salts_data: [Salt, Tool("gpg")],
    ]
}

fn snippets_give_salts_bytes() -> Result<()> {
    let minion = Minion::new()?;
    for entry in fs::read_dir(checkout("tests/render/lib"))? {
        let entry = entry?;
        minion.file(
            &format!("lib/{}", entry.file_name().display()),
            fs::read(entry.path())?,
        )?;
    }
    let read = |name| fs::read_to_string(checkout(&format!("tests/render/{name}.txt")));
    let text = [read("tags")?, read("python")?, read("filters")?].concat();
    let mut states = String::new();
    for (index, snippet) in text.lines().enumerate() {
        minion.file(&format!("{index}.jinja"), snippet.replace('⏎', "\n") + "\n")?;
        states += &format!(
            "{{{{ pillar.root }}}}/{index}:\n  file.managed: [source: 'salt://{index}.jinja', template: jinja]\n"
        );
    }
    minion.file("main.sls", states)?;
    let render = |program| -> Result<Vec<Option<String>>> {
        let answer = minion.call_with(program, &["state.apply", "main"])?;
        assert_eq!(answer.states().count(), text.lines().count(), "{answer}");
        let take = |index: usize| {
            let path = minion.root().join(index.to_string());
            fs::read_to_string(&path)
                .ok()
                .filter(|_| fs::remove_file(&path).is_ok())
        };
        Ok((0..text.lines().count()).map(take).collect())
    };
    let (ours, salts) = (render(Program::Saltern)?, render(Program::Salt)?);
    let differences: String = (text.lines().zip(ours.iter().zip(&salts)))
        .filter(|(snippet, (ours, salts))| {
            ours != salts || salts.is_none() != snippet.starts_with("{# fails #}")
        })
        .map(|(snippet, (ours, salts))| format!("\n{snippet}\n  ours: {ours:?}\n  Salt: {salts:?}"))
        .collect();
    assert!(differences.is_empty(), "{differences}");
    Ok(())
}

/// `just compare-rendering` is the long form.
fn generated_samples_give_salts_text() -> Result<()> {
    let python = Program::Salt
        .venv()
        .expect("Salt has a venv")
        .join("bin/python");
    let script = checkout("tests/render/generated.py");
    run(Minion::new()?
        .program(python)
        .arg(script)
        .arg(Program::Saltern.path()))
    .map(drop)
}

fn pipelines_give_salts_data() -> Result<()> {
    let minion = Minion::new()?;
    let message = minion.sh(
        "mkdir -m 700 keys; export GNUPGHOME=$PWD/keys
         gpg -q --batch --passphrase '' --quick-generate-key test@example.org future-default
         echo hunter2hunter2 | gpg -q --armor --encrypt --recipient test@example.org | sed 's/^/  /'",
    )?;
    let keys = minion.root().join("keys");
    minion.config(&format!(
        "gpg_keydir: {}\njinja_sls_env: {{line_comment_prefix: '##'}}",
        keys.display()
    ))?;
    minion.file("a/b/init.sls", "x:\n  test.nop:\n    - name: {{ [sls, tpldir, tplfile, tpldot, slspath, sls_path]|join(' ') }}##gone")?;
    minion.file(
        "a/c.sls",
        "#!jinja|json\n{\"y\": {\"test.nop\": [{\"name\": \"{{ tplfile }}\"}]}}",
    )?;
    minion.file("secret.sls", format!("#!yaml|gpg\nkey: |\n{message}\n"))?;
    minion.file(
        "a/d.sls",
        "z:\n  test.nop:\n    - name: {{ salt.slsutil.renderer('salt://secret.sls').key|sha1 }}",
    )?;
    let show = |program| minion.call_with(program, &["state.show_sls", "a.b,a.c,a.d"]);
    let (ours, salts) = (show(Program::Saltern), show(Program::Salt));
    minion.sh("gpgconf --homedir $PWD/keys --kill gpg-agent")?;
    assert_eq!(ours?.ok()?, salts?.ok()?);
    Ok(())
}
