//! Text from states and files is shown, and not obeyed.

use anyhow::ensure;
use libtest_mimic::Trial;

use crate::support::{Answer, Minion, Program, Result, trials};

pub fn trials() -> Vec<Trial> {
    trials![no_value_drives_a_terminal_or_forges_a_line]
}

const STATES: &str = r#"
{% set text = '"x\\e[2J\\a\\u009b\\u202e\\rx\\nforged"' %}
{{ text }}:
  test.succeed_with_changes: [comment: {{ text }}]
named:
  test.fail_without_changes: [name: {{ text }}]
diffed:
  file.managed: [name: {{ pillar.root }}/file, contents: {{ text }}]
logged:
  module.run: [log.error: [{{ text }}]]
"#;

fn no_value_drives_a_terminal_or_forges_a_line() -> Result<()> {
    let minion = Minion::new()?;
    minion.file("main.sls", STATES)?;
    for layout in ["--state-output=full", "--state-output=terse"] {
        minion.sh("echo old > file")?;
        let mut command = minion.command(Program::Saltern);
        let answer = Answer::of(command.args([layout, "state.apply", "main"]))?;
        for output in [&answer.stdout, &answer.stderr] {
            let acts = |c: char| (c.is_control() && c != '\n') || c == '\u{202e}';
            ensure!(output.contains("forged"), "{answer}");
            ensure!(
                !output.contains(acts) && !output.contains("\nforged"),
                "{output:?}"
            );
        }
    }
    Ok(())
}
