//! What the host allows a key to do, and what it keeps from the module.

use libtest_mimic::Trial;

use crate::support::{Answer, Minion, Program, Result, trials};

pub fn trials() -> Vec<Trial> {
    trials![a_tenant_signs_only_what_is_listed: [Root], keys_stay_private, a_peer_gets_only_the_policy]
}

/// A minion with a CA, a key in `own/`, and the path of the folder that has them.
fn with_ca() -> Result<(Minion, String)> {
    let minion = Minion::new()?;
    minion.sh(
        "mkdir own && openssl genpkey -algorithm ed25519 -out own/leaf.key
        openssl req -x509 -newkey ed25519 -nodes -keyout ca.key -subj /CN=Root -out ca.crt",
    )?;
    let root = minion.root().display().to_string();
    Ok((minion, root))
}

/// All that a call prints. `words` are parted by blanks.
fn printed(minion: &Minion, words: &str) -> Result<String> {
    let output = minion
        .command(Program::Saltern)
        .args(words.split(' '))
        .output()?;
    Ok(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
}

fn a_tenant_signs_only_what_is_listed() -> Result<()> {
    let (minion, root) = with_ca()?;
    minion.policy(&format!(
        "tenants:
  shop:
    functions: [x509.*]
    read: [{root}/ca.crt]
    write: ['{root}/own/**']
    sign: [{{ca: {root}/ca.key, names: ['*.shop.example'], max_days: 90}}]"
    ))?;
    let ca = format!("signing_private_key={root}/ca.key signing_cert={root}/ca.crt");
    let issue = format!(
        "--tenant shop x509.create_certificate {ca} private_key={root}/own/leaf.key path={root}/own/leaf.crt"
    );
    for refused in [
        format!("{issue} CN=a.shop.example days_valid=91"),
        format!("{issue} CN=bank.example days_valid=90"),
        format!("{issue} CN=a.shop.example days_valid=90 subjectAltName=DNS:bank.example"),
        format!("{issue} CN=a.shop.example days_valid=90 basicConstraints=CA:true"),
        format!("{issue} CN=a.shop.example days_valid=90 keyUsage=keyCertSign"),
        format!("{issue} CN=a.shop.example days_valid=90 extendedKeyUsage=OCSPSigning"),
        format!("--tenant shop x509.create_crl {ca} revoked=[] path={root}/own/leaf.crt"),
        format!("--tenant shop x509.encode_private_key {root}/ca.key"),
    ] {
        let said = printed(&minion, &refused)?;
        assert!(said.contains("Denied by policy"), "{refused}: {said}");
        assert_eq!(minion.sh("ls own")?, "leaf.key\n");
    }
    let allowed = format!("{issue} CN=a.shop.example days_valid=90 basicConstraints=CA:false");
    Answer::of(
        minion
            .command(Program::Saltern)
            .arg("--out=json")
            .args(allowed.split(' ')),
    )?
    .ok()?;
    minion.sh("openssl verify -CAfile ca.crt own/leaf.crt")?;
    minion
        .sh("grep -r 'signed certificate .*a.shop.example' ..")
        .map(drop)
}

fn keys_stay_private() -> Result<()> {
    let (minion, root) = with_ca()?;
    let entries = printed(&minion, &format!("x509.get_pem_entries {root}/ca.*"))?;
    assert!(
        entries.contains("BEGIN CERTIFICATE") && !entries.contains("PRIVATE"),
        "{entries}"
    );
    for test in ["True", "False"] {
        let state = format!(
            "state.single x509.private_key_managed {root}/open.key algo=ec mode=644 test={test}"
        );
        let said = printed(&minion, &state)?;
        assert!(said.contains("Denied by policy"), "{said}");
    }
    minion.sh("test ! -e open.key").map(drop)
}

fn a_peer_gets_only_the_policy() -> Result<()> {
    let (minion, root) = with_ca()?;
    let ca = format!("signing_private_key: {root}/ca.key, signing_cert: {root}/ca.crt");
    minion.pillar(&format!(
        "x509_signing_policies: {{open: {{{ca}}}, closed: {{{ca}, minions: '*'}}}}"
    ))?;
    let ask = |arguments: &[&str]| -> Result<_> {
        Ok(minion
            .call(&[&["x509.sign_remote_certificate"], arguments].concat())?
            .ok()?
            .clone())
    };
    let key = minion.sh("openssl pkey -in own/leaf.key -pubout -outform der | base64 -w0")?;
    let request = format!("{{public_key: '{key}', CN: leaf}}");
    let signed = ask(&["open", &request])?;
    assert!(
        !signed["data"].is_null() && signed["errors"][0].is_null(),
        "{signed}"
    );
    let policy = ask(&["open", "{}", "True"])?;
    assert!(
        !policy["data"]["signing_cert"].is_null()
            && policy["data"]["signing_private_key"].is_null(),
        "{policy}"
    );

    let own_file = format!("{{private_key: {root}/own/leaf.key, CN: leaf}}");
    for (arguments, reason) in [
        (["closed", &request], "could not be identified"),
        (["open", &own_file], "Denied by policy"),
    ] {
        let answer = ask(&arguments)?;
        assert!(
            answer["data"].is_null() && answer["errors"].to_string().contains(reason),
            "{answer}"
        );
    }
    Ok(())
}
