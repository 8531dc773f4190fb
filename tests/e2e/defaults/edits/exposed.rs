//! A state that has nothing to write still closes a file that shows a key or a secret to every user.

use anyhow::ensure;
use libtest_mimic::Trial;

use crate::support::{Minion, Result, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        an_exposed_key_is_closed: [Tool("openssl")],
        a_given_mode_is_kept_with_a_warning: [Tool("openssl")],
    ]
}

/// States that find their file as they want it. It is `tree/key`, unless they name another.
const STATES: &[&str] = &[
    "file.append: [text: a=1]",
    "file.prepend: [text: a=1]",
    "file.replace: [pattern: a=0, repl: a=1]",
    "file.line: [content: a=1, match: ^a=, mode: replace]",
    "file.keyvalue: [key: a, value: 1]",
    "file.comment: [regex: ^b=]",
    "file.uncomment: [regex: ^a=]",
    "file.blockreplace: [marker_start: '#from', marker_end: '#to', content: a=1]",
    "file.patch: [source: salt://patch]",
    "file.decode: [encoded_data: {{ salt['cp.get_file_str']('salt://base64') }}]",
    "file.copy: [source: /etc/passwd]",
    "file.recurse: [name: {{ pillar.root }}/tree, source: salt://tree]",
    "file.serialize: [name: {{ pillar.root }}/tree/json, serializer: json, dataset: {a: 1}, merge_if_exists: true]",
    "ini.options_present: [name: {{ pillar.root }}/tree/ini, sections: {a: {{ pillar.word }}}]",
    "ini.sections_absent: [name: {{ pillar.root }}/tree/ini, sections: [z]]",
    "x509.pem_managed: [name: {{ pillar.root }}/tree/pem, text: {{ salt['cp.get_file_str']('salt://pem') | json }}]",
];

fn with_keys() -> Result<Minion> {
    let minion = Minion::new()?;
    minion.policy("secrets: [word]")?;
    minion.pillar("word: Xk29-fjq7-Lp04")?;
    minion.file(
        "patch",
        "--- key\n+++ key\n@@ -1,3 +1,3 @@\n #from\n-a=0\n+a=1\n #to\n",
    )?;
    minion.sh(
        r#"mkdir tree "$STATES/tree"; openssl genpkey -algorithm ed25519 | tee tree/pem >"$STATES/pem"
        printf '#from\na=1\n#to\n#b=1\n' | cat - tree/pem | tee tree/key >"$STATES/tree/key"
        echo 'a = Xk29-fjq7-Lp04' >tree/ini
        base64 -w0 tree/key >"$STATES/base64"
        printf '{"a": 1, "key": "%s"}' "$(sed 's/$/\\n/' tree/pem | tr -d '\n')" >tree/json"#,
    )?;
    Ok(minion)
}

fn sls(state: &str) -> String {
    format!("{{{{ pillar.root }}}}/tree/key:\n  {state}")
}

fn an_exposed_key_is_closed() -> Result<()> {
    let minion = with_keys()?;
    let (sums, closed) = (
        minion.sh("cksum tree/*")?,
        "find tree -type f ! -perm -004 | wc -l",
    );
    for state in STATES {
        minion.sh("chmod 644 tree/*")?;
        minion.file("main.sls", sls(state))?;
        let dry = minion.call(&["state.apply", "main", "test=True"])?;
        ensure!(dry.stdout.contains(r#""result": null"#), "{state}: {dry}");
        assert_eq!(minion.sh(closed)?, "0\n", "{state}");

        let real = minion.call(&["state.apply", "main"])?;
        ensure!(
            real.code == 0 && real.stdout.contains(r#""mode": "06"#),
            "{state}: {real}"
        );
        assert_eq!(minion.sh(closed)?, "1\n", "{state}");
        minion.call(&["state.apply", "main"])?.unchanged()?;
    }
    assert_eq!(minion.sh("cksum tree/*")?, sums);
    Ok(())
}

fn a_given_mode_is_kept_with_a_warning() -> Result<()> {
    let minion = with_keys()?;
    minion.sh("chmod 644 tree/*")?;
    for state in [
        "file.line: [content: a=1, match: ^a=, mode: replace, file_mode: 644]",
        "file.copy: [source: /etc/passwd, mode: 644]",
    ] {
        let answer = minion.apply(&sls(state))?;
        answer.unchanged()?;
        ensure!(answer.stdout.contains("key has mode 0644"), "{answer}");
    }
    Ok(())
}
