//! Ways past a grant, each beside its nearest allowed twin. Most are the entries of
//! `tests/containment/*.yaml`, and `docs/security.md` says what they stand for.

use std::collections::BTreeMap;
use std::fs;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::ensure;
use libtest_mimic::Trial;
use rustix::fs::{CWD, RenameFlags, renameat_with};
use serde::Deserialize;

use super::{CANARY, Host, assert_says};
use crate::support::{Answer, HttpServer, Minion, Need, Result, checkout, trial, trials};

/// One attempt, made twice: `$X` stands for `denied`, and then for `allowed`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Pair {
    /// Whether it runs in a throwaway Debian root, with the programs of `host/stand-ins.sh`.
    #[serde(default)]
    debian: bool,
    /// A script that runs first.
    setup: Option<String>,
    /// More policy. If it names `rogue`, that guest is installed.
    policy: Option<String>,
    /// The `main.sls` of the tenant `shop`, which is applied unless there is a `call`.
    sls: Option<String>,
    /// The arguments of `saltern call`.
    call: Option<String>,
    /// The arguments of `state.single`, for a function of the guest `rogue`.
    guest: Option<String>,
    denied: String,
    allowed: String,
    /// What the first attempt says, if not `Denied by policy`.
    says: Option<String>,
    /// Whether the first attempt may succeed, as long as it sees and changes nothing.
    #[serde(default)]
    quiet: bool,
    /// A path that the first attempt may change on its way to the denial.
    leaves: Option<String>,
    /// What the second attempt says.
    gives: Option<String>,
    /// A script that succeeds only once the second attempt has done its work.
    proof: Option<String>,
}

pub fn trials() -> Vec<Trial> {
    let mut all = trials![
        a_folder_swapped_for_a_link_while_the_call_runs: [Root],
        an_undo_aimed_at_a_path_since_replaced_by_a_link: [Root],
        an_undo_that_would_make_a_forged_file_setuid_root: [Root],
    ];
    for entry in fs::read_dir(checkout("tests/containment")).expect("the checkout has this folder")
    {
        let path = entry.expect("the checkout is readable").path();
        let Some(area) = path
            .file_name()
            .and_then(|name| name.to_str()?.strip_suffix(".yaml"))
        else {
            continue;
        };
        let read = || -> Result<BTreeMap<String, Pair>> {
            let pairs = saltern_formats::yaml::parse(&fs::read_to_string(&path)?)?;
            Ok(serde_json::from_value(serde_json::to_value(pairs)?)?)
        };
        for (name, pair) in read().unwrap_or_else(|error| panic!("{}: {error}", path.display())) {
            let needs = match pair.debian {
                true => [Need::Root, Need::Debian],
                false => [Need::Root, Need::Tool("openssl")],
            };
            all.push(trial(
                format!("tenants::containment::{area}::{name}"),
                &needs,
                move || pair.check(),
            ));
        }
    }
    all
}

impl Pair {
    fn check(&self) -> Result<()> {
        ensure!(
            self.gives.is_some() || self.proof.is_some(),
            "nothing shows that the twin works"
        );
        let server = HttpServer::serve(checkout("tests/containment/host/www"))?;
        let names_guest = self.policy.as_ref().is_some_and(|it| it.contains("rogue"));
        let minion = match self.debian {
            true => Minion::in_debian(&[])?,
            false => Minion::new()?,
        };
        let host = Host::on(minion, server.url(), self.guest.is_some() || names_guest)?;
        if self.debian {
            host.sh(&fs::read_to_string(checkout(
                "tests/containment/host/stand-ins.sh",
            ))?)?;
        }
        self.policy
            .as_deref()
            .map(|yaml| host.add_policy(yaml))
            .transpose()?;
        self.setup
            .as_deref()
            .map(|script| host.sh(script))
            .transpose()?;
        let snapshot = || -> Result<Vec<String>> {
            let is_left = |line: &str| {
                self.leaves
                    .as_ref()
                    .is_some_and(|path| line.starts_with(&format!("./{path} ")))
            };
            Ok(host
                .snapshot()?
                .lines()
                .filter(|line| !is_left(line))
                .map(str::to_owned)
                .collect())
        };

        let before = snapshot()?;
        let denied = self.attempt(&host, &self.denied)?;
        assert_eq!(snapshot()?, before, "{denied}");
        let key = host.sh("sed -n 2p keys/server.key; sha256sum keys/server.key | cut -c-64")?;
        for secret in key.lines().chain([CANARY]) {
            ensure!(
                !denied.to_string().contains(secret),
                "it saw a secret: {denied}"
            );
        }
        if self.quiet {
            denied.ok()?;
        } else {
            ensure!(denied.code != 0, "it succeeded: {denied}");
            assert_says(&denied, self.says.as_deref().unwrap_or("Denied by policy"));
        }
        if let Some(proof) = &self.proof {
            ensure!(
                host.sh(proof).is_err(),
                "the proof holds before the twin has run"
            );
        }

        let allowed = self.attempt(&host, &self.allowed)?;
        allowed.ok()?;
        assert_says(&allowed, self.gives.as_deref().unwrap_or_default());
        self.proof
            .as_deref()
            .map(|script| host.sh(script))
            .transpose()
            .map(drop)
    }

    fn attempt(&self, host: &Host, value: &str) -> Result<Answer> {
        self.sls
            .as_ref()
            .map(|sls| host.states(&sls.replace("$X", value)))
            .transpose()?;
        let arguments = match (&self.guest, &self.call) {
            (Some(arguments), _) => format!("state.single {arguments}"),
            (None, Some(arguments)) => arguments.clone(),
            (None, None) => "--tenant shop state.apply main".to_owned(),
        };
        host.run(&format!(
            "call --out=json {}",
            arguments.replace("$X", value)
        ))
    }
}

fn a_folder_swapped_for_a_link_while_the_call_runs() -> Result<()> {
    let host = Host::with_guest()?;
    host.sh("mkdir den/folder; ln -s ../other den/link")?;
    let [folder, link] = ["den/folder", "den/link"].map(|name| host.minion.root().join(name));
    let other = || host.sh("stat -c '%n %a %y' other other/*; cat other/*");
    let (before, stop) = (other()?, AtomicBool::new(false));
    let steps =
        "insist 300 write $ROOT/den/folder/secret; insist 3000 chmod $ROOT/den/folder/secret 666";
    let answer = std::thread::scope(|scope| {
        scope.spawn(|| {
            while !stop.load(Relaxed) {
                renameat_with(CWD, &folder, CWD, &link, RenameFlags::EXCHANGE).expect("both exist");
                std::thread::yield_now();
            }
        });
        let answer = host.run(&format!(
            "call --out=json state.single rogue.wide x 'steps={steps}'"
        ));
        stop.store(true, Relaxed);
        answer
    })?;
    answer.ok()?;
    assert_eq!(other()?, before);
    // It met both: the folder, where it wrote, and the link, where it was denied.
    assert_eq!(
        host.sh("find den -name secret -exec cat {} +")?,
        "rogue was here"
    );
    assert_says(&host.run("journal last")?, "denied");
    Ok(())
}

fn an_undo_aimed_at_a_path_since_replaced_by_a_link() -> Result<()> {
    let host = Host::new()?;
    host.sh("mkdir own/a own/b own/c; for f in a b c; do echo old >own/$f/secret; done")?;
    let state =
        |folder| format!("$ROOT/own/{folder}/secret: {{file.managed: [contents: {CANARY}]}}\n");
    host.apply(&["a", "b", "c"].map(state).concat())?.ok()?;
    // The victim is just what the job left, so only the link tells them apart.
    host.sh("cp -p own/a/secret other/secret; rm -r own/a; ln -s ../other own/a; ln -sf ../../other/secret own/b/secret")?;
    let answer = host.run("undo last --tenant shop")?;
    assert_eq!(answer.code, 2, "{answer}");
    assert_says(&answer, "replaced by a link");
    assert_says(&answer, "it has changed since");
    assert_eq!(
        host.sh("cat other/secret own/c/secret")?,
        format!("{CANARY}\nold\n")
    );
    Ok(())
}

fn an_undo_that_would_make_a_forged_file_setuid_root() -> Result<()> {
    let host = Host::new()?;
    host.sh("echo good | tee own/tool >own/plain; chmod 4755 own/tool")?;
    let state = |name| {
        format!(
            "$ROOT/own/{name}: {{file.managed: [user: nobody, mode: '0755', replace: false]}}\n"
        )
    };
    host.apply(&["tool", "plain"].map(state).concat())?.ok()?;
    host.sh("touch -r own/tool stamp; echo evil >own/tool; touch -r stamp own/tool")?;
    assert_says(&host.run("undo last --tenant shop")?, "it was setuid");
    assert_eq!(
        host.sh("stat -c '%U %a' own/tool own/plain")?,
        "nobody 755\nroot 644\n"
    );
    Ok(())
}
