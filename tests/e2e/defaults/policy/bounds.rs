//! Each list bounds all that it names, and its denial gives a remedy that works.

use anyhow::Context;
use libtest_mimic::Trial;

use super::{DENIED, Site, assert_fails};
use crate::support::{Minion, Result, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        functions_bounds_the_hosts_own_as_explain_says,
        functions_bounds_templates_slots_and_conditions,
        functions_leaves_a_listed_function_its_means,
        a_third_partys_variables_end_with_its_call: [Python],
        a_probes_denial_gives_a_line_that_works,
        a_default_home_is_judged: [Debian],
        a_program_starts_only_where_the_policy_reaches,
        a_templated_command_runs_its_rendered_line,
        a_traceback_quotes_no_file_of_the_minions_to_a_tenant: [Python],
    ]
}

fn functions_bounds_the_hosts_own_as_explain_says() -> Result<()> {
    let site = Site::new("functions: [test.ping]\ntenants: {shop: {functions: [test.ping]}}")?;
    for (function, arguments, is_allowed) in [
        ("test.ping", "", true),
        ("saltutil.find_job", " 1", true),
        ("cp.get_file_str", " /etc/passwd", false),
        ("config.get", " id", false),
        ("pillar.raw", "", false),
        ("grains.items", "", false),
        ("hashutil.md5_digest", " a", false),
        ("saltutil.refresh_grains", "", false),
        ("state.show_top", "", false),
    ] {
        for who in ["", " --tenant shop"] {
            let explained = site.admin(&format!("policy explain call {function}{who}"))?;
            let called = site.run(&format!("{function}{arguments}{who}"))?;
            for answer in [explained, called] {
                let is_denied = answer.to_string().contains(DENIED);
                assert_eq!(is_denied, !is_allowed, "{function}{who}: {answer}");
            }
        }
    }
    Ok(())
}

fn functions_bounds_templates_slots_and_conditions() -> Result<()> {
    for sls in [
        "{% do salt['cp.get_file_str']('/etc/passwd') %}a: test.nop",
        "a: {test.nop: [name: '__slot__:salt:cp.get_file_str(/etc/passwd)']}",
        "a: {test.nop: [onlyif: [{fun: cp.get_file_str, args: [/etc/passwd]}]]}",
        "a: {module.run: [cp.get_file_str: [/etc/passwd]]}",
    ] {
        let site = Site::new("functions: [state.apply, test.*]")?;
        assert_fails(&site.states(sls)?, &[DENIED, "cp.get_file_str"]);
        site.set_policy("functions: [state.apply, test.*, cp.get_file_str]")?;
        site.states(sls)?.ok()?;
    }
    Ok(())
}

fn functions_leaves_a_listed_function_its_means() -> Result<()> {
    let site = Site::new("functions: [state.apply, file.serialize, mine.*, test.ping]")?;
    site.config("mine_functions: {test.ping: []}")?;
    site.states("$ROOT/a: {file.serialize: [dataset: {a: {{ pillar.root }}}]}")?
        .ok()?;
    site.admin("policy explain call slsutil.serialize --module file")?
        .ok()?;
    site.run("mine.update")?.ok()?;
    assert_eq!(site.run("mine.get * test.ping")?.ok()?["web01"], true);
    site.admin("check main")?.ok().map(drop)
}

fn a_third_partys_variables_end_with_its_call() -> Result<()> {
    let site = Site::on(Minion::new()?.with_python()?, "{}")?;
    site.add_python(
        "import os, subprocess
def direct():
    os.environ['MARK'] = 'theirs'
    return subprocess.check_output(['printenv', 'MARK'], text=True).strip()
def nested():
    __salt__['environ.setval']('MARK', 'theirs')
    return subprocess.check_output(['printenv', 'MARK'], text=True).strip()
",
        "environment: [MARK], commands: [printenv MARK], functions: [environ.setval]",
        "",
    )?;
    for function in ["tool.direct", "tool.nested"] {
        let answer = site.states(&format!(
            "MARK: {{environ.setenv: [value: ours]}}
within: {{module.run: [{function}: []]}}
later: {{cmd.run: [name: printenv MARK]}}"
        ))?;
        assert_eq!(answer.state("within")?["changes"][function], "theirs");
        assert_eq!(answer.state("later")?["changes"]["stdout"], "ours");
    }
    Ok(())
}

fn a_probes_denial_gives_a_line_that_works() -> Result<()> {
    let site = Site::new("commands: []")?;
    let sls = "a: {cmd.run: [name: 'false', stateful: [test_name: echo changed=no]]}";
    let denied = site.dry_run(sls)?;
    let comment = denied.state("a")?["comment"].as_str().unwrap_or_default();
    let (_, remedy) = (comment.split_once("To allow it, set ")).context(comment.to_owned())?;
    assert!(remedy.starts_with("commands: ["), "{comment}");
    site.policy(remedy)?;
    site.dry_run(sls)?.ok().map(drop)
}

fn a_default_home_is_judged() -> Result<()> {
    let site = Site::on(Minion::in_debian(&[])?, "write: [/srv/**]")?;
    assert_fails(&site.states("ann: user.present")?, &[DENIED, "/home/ann"]);
    site.sh("test ! -e /home/ann; ! id ann")?;
    site.states("bob: {user.present: [createhome: false]}")?
        .ok()?;
    site.sh("useradd -D -b /srv")?;
    site.states("ann: user.present")?.ok()?;
    site.sh("test -d /srv/ann").map(drop)
}

fn a_program_starts_only_where_the_policy_reaches() -> Result<()> {
    let site = Site::new("{read: [$ROOT/app/**], commands: [touch made]}")?;
    site.sh("mkdir app other; ln -s ../other app/out")?;
    for folder in ["other", "app/out", "app/../other"] {
        let answer = site.run(&format!("cmd.run touch~made cwd=$ROOT/{folder}"))?;
        assert_fails(&answer, &[DENIED, "set read: "]);
    }
    site.run("cmd.run touch~made cwd=$ROOT/app")?.ok()?;
    assert_eq!(site.sh("find . -name made")?, "./app/made\n");
    Ok(())
}

fn a_templated_command_runs_its_rendered_line() -> Result<()> {
    let site = Site::new("{}")?;
    let sls = "{% raw %}a: {cmd.run: [name: 'echo {{ 6 * 7 }}', template: jinja]}{% endraw %}";
    assert_eq!(site.states(sls)?.state("a")?["changes"]["stdout"], "42");
    let manifest = site.run("sys.manifest cmd.run")?;
    let manifest = manifest.ok()?.to_string();
    assert!(
        manifest.contains("{cmd}") && !manifest.contains(r#"["*"]"#),
        "{manifest}"
    );
    Ok(())
}

fn a_traceback_quotes_no_file_of_the_minions_to_a_tenant() -> Result<()> {
    let site = Site::on(Minion::new()?.with_python()?, "{}")?;
    for source in [
        "def go(): return {'canary': 1}['other']\n",
        "def go(): return {'canary': 1} oops\n",
        "import traceback
def go():
    try: return {'canary': 1}['other']
    except KeyError: raise ValueError(traceback.format_exc()) from None
",
    ] {
        site.add_python(source, "read: []", "tenants: {shop: {functions: [tool.*]}}")?;
        assert_fails(&site.run("tool.go")?, &["canary"]);
        let answer = site.run("tool.go --tenant shop")?;
        assert_fails(&answer, &["tool.py", "line "]);
        assert!(!answer.to_string().contains("canary"), "{answer}");
    }
    Ok(())
}
