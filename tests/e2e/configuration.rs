//! The minion's config and grains files, and what the host's own functions may reach.

use libtest_mimic::Trial;
use serde_json::json;

use crate::support::{Minion, Program, Result, trials, write};

pub fn trials() -> Vec<Trial> {
    trials![
        options_load_as_in_salt: [Salt],
        a_cached_id_loads_as_in_salt: [Salt],
        warnings_name_the_file_and_line: [],
        a_file_that_does_not_parse_stops_the_run: [],
        files_saved_on_windows_read_like_clean_ones: [],
        lookups_read_only_what_the_policy_allows: [],
    ]
}

/// Checks that both programs give the same value for a Jinja expression, and returns it.
fn agreed(minion: &Minion, expression: &str) -> Result<serde_json::Value> {
    minion.file("probe.sls", format!("{{{{ ({expression}) | tojson }}}}"))?;
    let call = [
        "slsutil.renderer",
        "salt://probe.sls",
        "default_renderer=jinja|json",
    ];
    let ours = minion.call(&call)?.ok()?.clone();
    assert_eq!(&ours, minion.call_with(Program::Salt, &call)?.ok()?);
    Ok(ours)
}

fn options_load_as_in_salt() -> Result<()> {
    let minion = Minion::new()?;
    let conf = minion.path("conf").display().to_string();
    let first = format!(
        "id: 0012\nappend_domain: example.org\nhash_type: SHA512\nenvironment: base\n\
         site: {{hosts: [a], tls: {{port: 1}}}}\ninclude: [../extra/*.yaml]\ncachedir: /cache\npeers: [a]\n\
         pillar_roots: {{base: ['{conf}/../pil*']}}\ngrains: {{rack: {{row: 1}}}}\n\
         store: {{driver: yaml, files: ['{conf}/store.yaml']}}\ntoken: sdb://store/db:token\n"
    );
    for (name, text) in [
        ("minion.d/10-first.conf", &*first),
        (
            "minion.d/20-second.conf",
            "site: {hosts: [b], tls: {key: k}}\nfailhard: true\npeers: [b]",
        ),
        ("minion.d/30-empty.conf", "# nothing\n"),
        ("minion.d/40-ignored.txt", "failhard: false"),
        ("extra/one.yaml", "site: {nested: 1}"),
        ("store.yaml", "db: {token: 1234}"),
        ("grains", "rack: {slot: 2}\nroles: [web]\nos: Mine"),
    ] {
        write(&minion.path("conf").join(name), text)?;
    }
    let value = agreed(
        &minion,
        "{'id': opts.id, 'site': opts.site, 'peers': opts.peers, 'failhard': opts.failhard, 'token': opts.token,
          'saltenv': opts.saltenv, 'hash_type': opts.hash_type, 'cachedir': opts.cachedir,
          'pki_dir': opts.pki_dir, 'pillar': pillar.root, 'renderer': opts.renderer,
          'program': [opts['__cli'], opts['__role']],
          'grains': [grains.id, grains.rack, grains.roles, grains.os]}",
    )?;
    assert_eq!(value["id"], "12.example.org");
    assert_eq!(value["peers"], json!(["a", "b"]));
    Ok(())
}

fn a_cached_id_loads_as_in_salt() -> Result<()> {
    let minion = Minion::new()?;
    let main = std::fs::read_to_string(minion.path("conf/minion"))?;
    write(
        &minion.path("conf/minion"),
        main.replace(r#""id":"web01","#, ""),
    )?;
    let cache = minion.path("run/etc/salt/minion_id");
    write(&cache, "Db01.example\r\n")?;
    assert_eq!(
        agreed(&minion, "[grains.id, grains.server_id]")?[0],
        "Db01.example"
    );
    // Salt would keep the mark as part of the id.
    write(&cache, "\u{feff}Db01.example")?;
    assert_eq!(minion.call(&["grains.get", "id"])?.ok()?, "Db01.example");
    Ok(())
}

fn warnings_name_the_file_and_line() -> Result<()> {
    let minion = Minion::new()?;
    minion.config(
        "roles: [web]\nfailhrad: true\nstate_auto_order: sometimes\ncython_enable: true\n",
    )?;
    let answer = minion.call(&["config.get", "roles"])?;
    assert_eq!(answer.ok()?, &json!(["web"]));
    for warning in [
        ".conf:2: 'failhrad' is not an option. Did you mean 'failhard'?",
        ".conf:3: 'state_auto_order' should be of type bool, not str",
        ".conf:4: Saltern does not support the option 'cython_enable'",
    ] {
        assert!(answer.stderr.contains(warning), "{answer}");
    }
    assert!(!answer.stderr.contains("roles"), "{answer}");
    Ok(())
}

fn a_file_that_does_not_parse_stops_the_run() -> Result<()> {
    for name in ["minion.d/site.conf", "grains"] {
        let minion = Minion::new()?;
        write(
            &minion.path("conf").join(name),
            "roles: [web]\nroles: [db]\n",
        )?;
        let answer = minion.call(&["grains.get", "roles"])?;
        assert_ne!(answer.code, 0);
        assert!(answer.stderr.contains(name), "{answer}");
        assert!(
            answer
                .stderr
                .contains("line 2, column 1: found conflicting ID 'roles'"),
            "{answer}"
        );
    }
    Ok(())
}

fn files_saved_on_windows_read_like_clean_ones() -> Result<()> {
    let text = "\u{feff}motd: |\r\n  día\r\n  two\r\n";
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (file, name) in [
        ("conf/minion.d/site.conf", "opts"),
        ("conf/grains", "grains"),
        ("pillar/data.sls", "pillar"),
    ] {
        for bytes in [text.as_bytes(), &utf16] {
            let minion = Minion::new()?;
            write(&minion.path(file), bytes)?;
            minion.file("probe.sls", format!("{{{{ {name}.motd | json }}}}"))?;
            let answer = minion.call(&["slsutil.renderer", "salt://probe.sls"])?;
            assert_eq!(answer.ok()?, "día\ntwo\n", "{file}");
        }
    }
    Ok(())
}

fn lookups_read_only_what_the_policy_allows() -> Result<()> {
    let minion = Minion::new()?;
    minion.sh("printf one > open; printf two > closed")?;
    let [open, closed] =
        ["open", "closed"].map(|name| minion.root().join(name).display().to_string());
    minion.policy(&format!("read: ['{open}']"))?;
    for function in [
        "cp.get_file_str",
        "cp.hash_file",
        "hashutil.digest_file",
        "hashutil.base64_encodefile",
    ] {
        minion.call(&[function, &open])?.ok()?;
        let answer = minion.call(&[function, &closed])?;
        assert!(
            answer.code != 0 && answer.to_string().contains("Denied by policy"),
            "{answer}"
        );
    }
    Ok(())
}
