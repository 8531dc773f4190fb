//! Actions: what crosses between a tenant and the owner's state file, and what does not.

use std::process::{Command, Stdio};

use libtest_mimic::Trial;
use serde_json::json;

use super::serve::{NOBODY, Served};
use super::{CANARY, Host, assert_says};
use crate::support::{Answer, Debian, Minion, Result, checkout, run, trials, write};

pub fn trials() -> Vec<Trial> {
    trials![
        a_tenant_gives_only_values_of_its_own: [Root, Tool("openssl")],
        nothing_else_of_a_tenants_reaches_the_action: [Root, Tool("openssl")],
        a_tenant_with_no_user_gets_no_empty_one: [Root, Tool("openssl")],
        dry_runs_plans_and_requisites_work: [Root, Tool("openssl")],
        a_rollback_asks_again_and_an_undo_does_not: [Root, Tool("openssl")],
        actions_take_turns_and_a_killed_one_is_rolled_back: [Root, Tool("openssl")],
        a_mistake_in_the_policy_or_the_folder_is_named: [Root, Tool("openssl")],
        two_tenants_share_nginx: [Debian],
    ]
}

const POLICY: &str = "
actions:
  note:
    doc: A note
    folder: $ROOT/action
    params:
      name: {type: hostname}
      port: {type: port}
      label: {type: name, default: plain}
      mood: {type: choice, values: [calm, fails, slow, stuck, dies], default: calm}
      size: {type: integer, values: [1-9, 20], default: 1}
      loud: {type: boolean, default: false}
      place: {type: path, default: $ROOT/own}
      key: {type: pem, default: $ROOT/own/key}
    errors: {verdict: The note will not do.}
  hidden: {folder: $ROOT/action, params: {name: {type: name}}}
tenants:
  shop:
    functions: [environ.*]
    environment: ['*']
    actions: {note: {name: ['*.shop.example'], port: [8100-8199], size: [1-3], max: 3}}
  blog:
    read: [$ROOT/own/**]
    actions: {note: {name: ['*.blog.example'], port: [8200]}}
";

/// It says the owner's pillar wherever it can.
const PRESENT: &str = r#"
{% do salt['log.error'](pillar.minion_secret ~ pillar.word) %}
$ROOT/notes/{{ action.id }}.{{ pillar.word }}:
  file.managed:
    - makedirs: true
    - contents: |
        {{ action.tenant }} {{ action.user }} {{ action.params.port }} {{ action.params.label }} {{ pillar.word }}
$ROOT/notes/key:
  file.managed: [source: {{ action.params.key }}]
{% if action.watched %}
echo "watched{{ opts.get('smuggled', '') }}$SMUGGLED" >>$ROOT/watched: cmd.run
{% endif %}
{% if action.params.mood == 'slow' %}
salt://react.sh:
  cmd.script: [onchanges: [$ROOT/notes/{{ action.id }}.{{ pillar.word }}]]
mkdir $ROOT/busy && sleep 0.5 && rmdir $ROOT/busy: cmd.run
{% elif action.params.mood == 'stuck' %}
touch $ROOT/stuck; sleep 5: cmd.run
{% elif action.params.mood == 'dies' %}
kill -KILL $PPID: cmd.run
{% elif action.params.mood == 'fails' %}
verdict:
  cmd.run: [name: 'echo {{ pillar.word }} >&2; false']
{% endif %}
"#;

const NOTE: &str = "notes/shop.a.shop.example.CANARY-word";
const STATE: &str = "a.shop.example: {action.present: [action: note, port: 8100";

fn host() -> Result<Host> {
    let host = Host::new()?;
    host.add_policy(POLICY)?;
    (host.minion).pillar(&format!("minion_secret: {CANARY}\nword: {CANARY}-word"))?;
    let folder = host.minion.root().join("action");
    write(&folder.join("present.sls"), host.expand(PRESENT))?;
    let absent = "$ROOT/notes/{{ action.id }}.{{ pillar.word }}: file.absent";
    write(&folder.join("absent.sls"), host.expand(absent))?;
    let react = "cat $ROOT/notes/shop.* >$ROOT/reacted";
    write(
        &folder.join("react.sh"),
        host.expand(&format!("#!/bin/sh\n{react}")),
    )?;
    // As an editor on Windows leaves it, with a comment.
    host.sh(
        r"chmod -R go-w action; printf '\357\273\277{{ 7 * 7 }}\r\n' >own/key
        sed 's/$/\r/' keys/server.key >>own/key; cp -p keys/server.key other/key",
    )?;
    Ok(host)
}

impl Host {
    fn ask(&self, arguments: &str) -> Result<Answer> {
        self.run(&format!("call --out=json --tenant shop action.{arguments}"))
    }

    fn note(&self) -> String {
        self.sh(&format!("cat {NOTE}")).unwrap_or_default()
    }
}

fn a_tenant_gives_only_values_of_its_own() -> Result<()> {
    let host = host()?;
    host.sh(
        "ln -s ../other own/out; ln -s ../other/key own/linked; ln other/key own/hard
        mkdir 'own/a b'; ln -s 'a b' own/odd; echo text >own/text; mkfifo own/pipe",
    )?;
    let before = host.snapshot()?;
    for (arguments, words) in [
        ("a.blog.example port=8100", "limited to ['*.shop.example']"),
        ("a.b.shop.example port=8100", "Denied by policy"),
        ("'a;.shop.example' port=8100", "must be a host name"),
        ("'*.shop.example' port=8100", "must be a host name"),
        ("a.shop.example port=8200", "tenants.shop.actions.note.port"),
        ("a.shop.example", "port of the action note is missing"),
    ] {
        assert_says(&host.ask(&format!("apply note {arguments}"))?, words);
    }
    for (argument, words) in [
        ("'label=a{{ 1 }}'", "lower-case letters"),
        ("'label=a\nb'", "lower-case letters"),
        ("label=[a]", "cannot be a list"),
        ("mood=wild", "limited to [calm, fails, slow, stuck, dies]"),
        ("size=4", "limited to ['1-3']"),
        ("size=-1", "a whole number"),
        ("loud=maybe", "True or False"),
        ("place=$ROOT/shown", "may not write"),
        ("place=$ROOT/own/out", "Denied by policy"),
        ("place=$ROOT/own/../other", "without .."),
        ("place=$ROOT/own/odd", "an absolute path of letters"),
        ("key=$ROOT/own/linked", "Denied by policy"),
        ("key=$ROOT/own/hard", "Denied by policy"),
        ("key=$ROOT/keys/server.key", "Denied by policy"),
        ("key=$ROOT/own/text", "not in PEM form"),
        ("key=$ROOT/own/pipe", "own/pipe"),
        ("tenant=blog", "has no parameter \"tenant\""),
    ] {
        let answer = host.ask(&format!("apply note a.shop.example port=8100 {argument}"))?;
        assert_says(&answer, words);
        assert_ne!(answer.code, 0, "{answer}");
    }
    assert_says(&host.ask("apply hidden a")?, "is offered only note");
    assert_says(&host.ask("remove note a.blog.example")?, "Denied by policy");
    assert_eq!(host.snapshot()?, before);

    for name in ["a", "b", "c"] {
        host.ask(&format!("apply note {name}.shop.example port=8100"))?
            .ok()?;
    }
    assert_eq!(host.note(), "shop nobody 8100 plain CANARY-word\n");
    host.sh("cmp notes/key keys/server.key")?;
    assert_says(
        &host.ask("apply note d.shop.example port=8100")?,
        "may hold 3",
    );
    let listed = host.ask("list")?.ok()?.clone();
    assert_eq!(
        listed["note"]["params"]["size"],
        json!({"type": "integer", "default": 1, "values": ["1-3"]})
    );
    assert_eq!(listed["note"]["held"]["b.shop.example"]["port"], 8100);
    assert!(listed.get("hidden").is_none());

    // The owner gives the shop's names to the blog.
    let swapped = POLICY
        .replace("*.shop", "*.old")
        .replace("*.blog", "*.shop");
    host.add_policy(&swapped)?;
    let claim = "call --tenant blog action.apply note a.shop.example port=8200 \
                 place=$ROOT/other key=$ROOT/other/key";
    host.sh("rm own/hard")?;
    assert_says(&host.run(claim)?, "another tenant still holds that");
    host.ask("remove note a.shop.example")?.ok()?;
    assert_eq!(host.note(), "");
    host.run(claim)?.ok().map(drop)
}

fn nothing_else_of_a_tenants_reaches_the_action() -> Result<()> {
    let host = host()?;
    host.sh(
        "echo 'word: smuggled' >>shop/pillar/data.sls; echo 'x: test.nop' >shop/states/present.sls",
    )?;
    let mut served = Served::on(host, POLICY)?;
    let host = &served.host;
    let apply = |mood: &str| {
        host.states(&format!(
            "{{% do salt['environ.setval']('SMUGGLED', 'smuggled') %}}{{% do opts.update(smuggled='smuggled') %}}\n\
             first: test.succeed_with_changes\n\
             {STATE}, label: {mood}, mood: {mood}, umask: '777', runas: nobody, watch: [first]]}}"
        ))?;
        let answer = served.call(
            NOBODY,
            "--tenant shop state.apply main \
             'pillar={word: smuggled, action: {tenant: blog}}' show_secrets=True",
        )?;
        assert!(!answer.to_string().contains(CANARY), "{answer}");
        Result::<_>::Ok(answer)
    };
    apply("calm")?.ok()?;
    let note = "shop nobody 8100 calm CANARY-word\n";
    assert_eq!(host.note(), note);
    assert_eq!(
        host.sh("cat watched; stat -c %U%a watched")?,
        "watched\nroot644\n"
    );

    let failed = apply("fails")?;
    assert_says(&failed, "The note will not do.");
    assert_eq!(host.note(), note);
    let text = failed.to_string();
    let jid = text
        .split("in job ")
        .nth(1)
        .and_then(|rest| rest.split('.').next());
    let job = host.json(&format!("journal {}", jid.unwrap_or_default()))?;
    assert_eq!(
        job["action"],
        json!({"tenant": "shop", "action": "note", "name": "a.shop.example"})
    );
    assert_eq!(job["by"]["uid"], NOBODY);
    assert!(
        job["tenant"].is_null() && job.to_string().contains("verdict: "),
        "{job}"
    );
    served.await_log("An action of tenant shop: [WARNING ] The action note fails: verdict")
}

fn a_tenant_with_no_user_gets_no_empty_one() -> Result<()> {
    let host = host()?;
    host.add_policy(&POLICY.replace(
        "tenants:\n",
        "tenants:\n  bare:\n    write: [$ROOT/bare/**]\n    \
         actions: {note: {name: [bare.example], port: [8300]}}\n",
    ))?;
    host.sh(
        "mkdir bare; cp keys/server.key bare/key; echo 'allow_undefined: True' >../conf/minion.d/z.conf",
    )?;
    let answer = host.run(
        "call --tenant bare action.apply note bare.example port=8300 \
         place=$ROOT/bare key=$ROOT/bare/key",
    )?;
    assert_says(&answer, "has no attribute 'user'");
    assert!(!answer.to_string().contains("has no effect"), "{answer}");
    host.sh("test ! -e notes").map(drop)
}

fn dry_runs_plans_and_requisites_work() -> Result<()> {
    let host = host()?;
    host.states(&format!(
        "$ROOT/own/new: {{file.copy: [source: $ROOT/own/key]}}\n\
         {STATE}, key: $ROOT/own/new]}}\n\
         after: {{test.succeed_with_changes: [onchanges: [a.shop.example]]}}"
    ))?;
    let before = host.snapshot()?;
    for function in ["test", "plan"] {
        let answer = host.run(&format!(
            "call --out=json --tenant shop state.{function} main"
        ))?;
        let state = answer.state("a.shop.example")?;
        assert!(state["result"].is_null(), "{answer}");
        assert_eq!(state["changes"], json!({"a.shop.example": "added"}));
        assert!(answer.state("after")?["result"].is_null(), "{answer}");
        assert!(!answer.stdout.contains(CANARY), "{answer}");
    }
    assert_says(
        &host.run("plan --tenant shop main")?,
        "run the action note for a.shop.example",
    );
    assert_says(
        &host.ask("apply note a.shop.example port=8100 test=True")?,
        "would make changes",
    );
    assert_eq!(host.snapshot()?, before);
    assert_eq!(host.ask("list")?.ok()?["note"]["held"], json!({}));

    host.run("call --tenant shop state.apply main")?.ok()?;
    for function in ["test", "plan", "apply"] {
        host.run(&format!(
            "call --out=json --tenant shop state.{function} main"
        ))?
        .unchanged()?;
    }
    host.apply(&format!("{STATE}]}}").replace("present", "absent"))?
        .ok()?;
    assert_eq!(host.note(), "");
    Ok(())
}

fn a_rollback_asks_again_and_an_undo_does_not() -> Result<()> {
    let host = host()?;
    let doomed = |label: &str| {
        host.states(&format!(
            "{STATE}, label: {label}]}}\nend: test.fail_without_changes"
        ))?;
        host.run("call --out=json --tenant shop state.apply main atomic=True")
    };
    let restored = &doomed("first")?.state("rollback")?["changes"].clone();
    assert_eq!(
        *restored,
        json!({"restored": ["action note a.shop.example"]})
    );
    assert_eq!(host.note(), "");
    host.apply(&format!("{STATE}, label: good]}}"))?.ok()?;
    doomed("bad")?;
    assert!(host.note().contains("good"));

    host.apply(&format!("{STATE}, label: newer]}}"))?.ok()?;
    let jid = host.json("journal last --tenant shop")?["jid"].clone();
    let undo = format!("undo {} --tenant shop", jid.as_str().unwrap_or_default());
    assert_says(&host.run(&undo)?, "undo --react asks for it again");
    assert_ne!(host.run("undo last")?.code, 0);
    host.run(&format!("{undo} --react --dry-run"))?.ok()?;
    host.add_policy(&POLICY.replace("8100-8199", "8101"))?;
    assert_says(&host.run(&format!("{undo} --react"))?, "Denied by policy");
    assert!(host.note().contains("newer"));
    host.add_policy(POLICY)?;
    host.run(&format!("{undo} --react"))?.ok()?;
    assert!(host.note().contains("good"));
    host.apply(&format!("{STATE}, label: newest]}}"))?.ok()?;
    assert_says(&host.run(&format!("{undo} --react"))?, "asked for anew");
    Ok(())
}

fn actions_take_turns_and_a_killed_one_is_rolled_back() -> Result<()> {
    let served = Served::on(host()?, POLICY)?;
    let host = &served.host;
    let slow = "call --tenant shop action.apply note a.shop.example port=8100 mood=slow";
    let start = |line: &str| {
        host.command(line)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
    };
    let mut shop = start(slow)?;
    host.wait_for("busy")?;
    host.run("call --local state.single test.nop owner")?.ok()?;
    host.run(
        "call --tenant blog action.apply note a.blog.example port=8200 mood=slow \
         place=$ROOT/other key=$ROOT/other/key",
    )?
    .ok()?;
    assert!(shop.wait()?.success());

    let mut killed = start(&format!("{slow} label=half"))?;
    host.wait_for("busy")?;
    killed.kill()?;
    killed.wait()?;
    assert!(host.note().contains("half"));
    let recovered = host.run("call --tenant shop state.recover")?;
    recovered.ok()?;
    assert!(host.note().contains("plain"), "{recovered}");
    // The rollback is the action's too: it has its files, and is not the owner's last change.
    assert_eq!(host.sh("cat reacted")?, host.note());
    assert_says(&host.run("undo last")?, "no job of the minion's own");

    let dies = "--tenant shop action.apply note a.shop.example port=8100 mood=dies label=dead";
    assert_says(&served.call(NOBODY, dies)?, "signal");
    let is_back = format!("timeout 20 sh -c 'until grep -q plain {NOTE}; do sleep 0.05; done'");
    host.sh(&is_back)?;

    // Its client hangs up, and the job ends on the results that it has. It queues behind the last rollback.
    host.states(&format!(
        "first: test.nop\n{STATE}, mood: stuck, label: left]}}"
    ))?;
    let mut client =
        (served.client(NOBODY, "--tenant shop state.apply main queue=True")).spawn()?;
    host.wait_for("stuck")?;
    client.kill()?;
    client.wait()?;
    host.sh(&is_back).map(drop)
}

fn a_mistake_in_the_policy_or_the_folder_is_named() -> Result<()> {
    let host = host()?;
    for (old, new, words) in [
        ("[8200]", "[8199-8200]", "A port is one tenant's alone"),
        ("*.blog.example", "www.*.example", "overlaps tenant blog's"),
        ("*.blog.example", "w*.blog.example", "one whole label"),
        (", port: [8200]", "", "tenants.blog.actions.note needs port"),
        ("[8200]", "[8200-70000]", "a number or a range"),
        ("size: [1-3]", "sise: [1-3]", "sise is not a known key"),
        (
            "{note: {name: ['*.blog",
            "{nope: {name: ['*.blog",
            "not under actions",
        ),
        ("type: boolean", "type: text", "must be one of hostname"),
        ("default: calm", "default: wild", "among the values"),
        ("loud:", "require_in:", "a name that a state"),
        ("{name: {type: name}}", "{}", "needs the parameter name"),
    ] {
        host.add_policy(&POLICY.replace(old, new))?;
        let answer = host.run("policy check")?;
        assert_says(&answer, words);
        assert_says(&answer, "z.yaml:");
    }
    let is_unusable = |words| {
        assert_says(&host.run("policy check")?, words);
        assert_says(&host.ask("apply note a.shop.example port=8100")?, words);
        Result::<()>::Ok(())
    };
    host.add_policy(&format!("{POLICY}    write: [$ROOT/action/*.sls]\n"))?;
    is_unusable("a tenant's write list covers")?;
    host.add_policy(POLICY)?;
    host.sh("ln -s ../own/key action/part.sls")?;
    is_unusable("a tenant's write list covers")?;
    host.sh("rm action/part.sls; touch action/part.sls; chown nobody action/part.sls")?;
    is_unusable("another user can change")?;
    host.sh("rm action/part.sls action/present.sls")?;
    is_unusable("there is no")
}

fn two_tenants_share_nginx() -> Result<()> {
    let minion = Minion::under_systemd(&["busybox", "cron", "curl", "nginx-light"])?;
    run(Command::new("cp")
        .arg("-R")
        .arg(checkout("examples"))
        .arg(minion.root()))?;
    minion.sh("examples/two-tenants/run || test $? = 2; ! id shop")?;
    let example = format!(
        "examples/two-tenants/run --change-this-machine {}",
        Debian::SALTERN
    );
    let output = minion.sh(&example)?;
    for words in [
        "<h1>Salt by the sack</h1>",
        "nginx does not take this certificate with this key",
        "may not call the action site with name=www.shop.example",
        "<h1>Now also by the pinch</h1>\n$ curl https://www.blog.example/\n<h1>Notes from the saltern</h1>",
    ] {
        assert!(output.contains(words), "{words}: {output}");
    }
    minion
        .sh(&format!(
            "PATH=$PATH:$(dirname {})\n{}",
            Debian::SALTERN,
            include_str!("after_the_example.sh")
        ))
        .map(drop)
}
