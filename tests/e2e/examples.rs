//! Each example is run, and so are the README's commands. `.ci/run` has the first two of those.

use std::path::Path;
use std::process::Command;

use libtest_mimic::Trial;

use crate::support::{Minion, Need, Program, Result, checkout, run, trial, trials};

/// Each example, and the trial that runs it.
const EXAMPLES: &[(&str, &str)] = &[
    ("actions", "tenants::actions::two_tenants_share_nginx"),
    ("demo", "demo::converges_refuses_and_rests"),
    (
        "modules/envfile",
        "python::sdk::the_example_passes_its_cases",
    ),
    (
        "modules/shells",
        "authoring::writing::the_example_is_short_and_passes",
    ),
    (
        "modules/teams",
        "authoring::writing::the_example_of_an_api_passes_on_canned_answers",
    ),
    (
        "modules/teams-python",
        "python::sdk::the_example_of_an_api_passes_its_cases",
    ),
    ("provisioning/Vagrantfile", "examples::vagrant"),
    ("provisioning/cloud-config.yaml", "examples::cloud-init"),
    ("provisioning/cloud.profiles.conf", "examples::salt-cloud"),
    ("two-tenants", "tenants::actions::two_tenants_share_nginx"),
];

/// The scripts in `tests/examples/`, and the packages that each needs.
const SCRIPTS: &[(&str, &[&str])] = &[
    ("cloud-init", &["cloud-init", "curl"]),
    ("readme", &[]),
    ("salt-cloud", &["curl", "openssh-server", "sudo"]),
    ("vagrant", &["openssh-server", "sudo", "vagrant"]),
];

pub fn trials() -> Vec<Trial> {
    let script = |&(name, packages): &(&'static str, &'static [&str])| {
        let needs = [Need::Debian, Need::Salt];
        trial(format!("examples::{name}"), &needs, move || {
            run_script(name, packages)
        })
    };
    let mut trials = trials![each_has_a_trial: [Tool("git")]];
    trials.extend(SCRIPTS.iter().map(script));
    trials
}

fn each_has_a_trial() -> Result<()> {
    let trials: Vec<_> = crate::AREAS.iter().flat_map(|area| area()).collect();
    for (example, name) in EXAMPLES {
        let exists = trials.iter().any(|trial| trial.name() == *name);
        assert!(
            exists,
            "no trial is called {name}, so nothing runs {example}"
        );
    }
    let files = run(Command::new("git")
        .args(["ls-files", "--cached", "--others", "--exclude-standard"])
        .current_dir(checkout("examples")))?;
    for file in files.lines().map(Path::new) {
        assert!(
            EXAMPLES
                .iter()
                .any(|(example, _)| file.starts_with(example)),
            "nothing runs examples/{}: write a trial for it, and add both to EXAMPLES",
            file.display()
        );
    }
    Ok(())
}

/// Runs a script under systemd and with no network, in a folder that holds the examples, the
/// README's commands, the `.deb` and the bootstrap script. `$SALT` holds Salt's programs.
fn run_script(name: &str, packages: &[&str]) -> Result<()> {
    let minion = Minion::under_systemd(packages)?;
    minion.copy(&checkout("tests/examples"), "")?;
    run(Command::new("cp")
        .arg("-R")
        .args(["examples", "packaging/bootstrap-saltern.sh"].map(checkout))
        .arg(minion.root()))?;
    let commands = run(Command::new(checkout("tools/readme-commands")).arg("rest"))?;
    std::fs::write(minion.root().join("readme-commands"), commands)?;
    run(Command::new(checkout("packaging/build"))
        .args([Program::Saltern.path(), minion.root()])
        .arg("deb"))?;
    let script = format!(r#". "$STATES/common.sh"; . "$STATES/{name}.sh""#);
    run(minion
        .program("sh")
        .args(["-exc", &script])
        .env("SALT", Program::Salt.path().with_file_name("")))
    .map(drop)
}
