//! Formulas that Salt's own `spm` has installed, in a throwaway root.

use libtest_mimic::Trial;

use crate::support::{Answer, Minion, Program, Result, trials};

pub fn trials() -> Vec<Trial> {
    trials![an_installed_formula_is_found_with_no_settings: [Debian, Salt, Python]]
}

const FORMULA: [(&str, &str); 6] = [
    (
        "FORMULA",
        "name: motd\nos: Debian\nos_family: Debian\nversion: 202601\nrelease: 1\nsummary: A greeting\n\
         description: A greeting\n",
    ),
    ("pillar.example", "greeting: hello\n"),
    (
        "motd/init.sls",
        "/etc/motd: {file.managed: [source: salt://motd/text.j2, template: jinja]}\nsaid: word.said\n",
    ),
    (
        "motd/text.j2",
        "{{ salt['loud.shout'](pillar.greeting) }}\n",
    ),
    ("_modules/loud.py", "def shout(text): return text.upper()\n"),
    (
        "_states/word.py",
        "def said(name): return {'name': name, 'result': True, 'changes': {}, 'comment': 'spoken'}\n",
    ),
];

fn an_installed_formula_is_found_with_no_settings() -> Result<()> {
    let minion = Minion::in_debian(&[])?.with_python()?;
    for (name, text) in FORMULA {
        minion.file(&format!("motd-formula/{name}"), text)?;
    }
    let spm = Program::Salt.path().with_file_name("spm");
    // The top files are the operator's, and so is the choice to use the example pillar.
    minion.sh(&format!(
        r#"mkdir -p /etc/salt/spm.repos.d /etc/salt/policy.d /srv/salt /srv/pillar /usr/lib/saltern
        echo 'own: {{url: "file:///srv/spm_build"}}' >/etc/salt/spm.repos.d/own.repo
        spm() {{ {} "$@"; }}
        spm build "$STATES/motd-formula"; spm create_repo /srv/spm_build; spm update_repo; spm install -y motd
        mv /srv/spm/pillar/motd.sls.orig /srv/spm/pillar/motd.sls
        echo "base: {{'*': [motd]}}" | tee /srv/salt/top.sls >/srv/pillar/top.sls
        echo 'trust: [tree]' >/etc/salt/policy.d/python.yaml
        cp {} /usr/lib/saltern/python.code"#,
        spm.display(),
        minion.path("python.code").display(),
    ))?;
    let mut call = minion.bare(Program::Saltern);
    let applied =
        Answer::of(call.args(["call", "--local", "--id=web01", "--out=json", "state.apply"]))?;
    applied.ok()?;
    assert_eq!(applied.state("said")?["comment"], "spoken");
    assert_eq!(minion.sh("cat /etc/motd")?, "HELLO\n");
    Ok(())
}
