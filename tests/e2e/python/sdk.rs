//! The Python SDK, through real components.

use std::fs;

use libtest_mimic::Trial;
use serde_json::json;

use super::{copy, module, with_sampler};
use crate::support::{Answer, Minion, Result, checkout, run, trials, write};

pub fn trials() -> Vec<Trial> {
    trials![
        arguments_follow_annotations: [Python],
        an_exception_shows_the_authors_line: [Python],
        the_standard_library_works: [Python],
        the_host_is_reached_only_as_granted: [Python],
        sleeping_ends_at_the_time_limit: [Python],
        a_build_explains_mistakes: [Python],
        the_example_passes_its_cases: [Python],
        the_example_of_an_api_passes_its_cases: [Python],
    ]
}

fn arguments_follow_annotations() -> Result<()> {
    let minion = with_sampler("")?;
    let defaults = minion.call(&["sampler.typed", "a"])?;
    assert_eq!(defaults.ok()?, &json!(["a", 3, "0600", "left", null, {}]));
    let loose = [
        "sampler.typed",
        "5",
        "'7'",
        "mode=640",
        "side=RIGHT",
        "hosts=a",
        "w=1",
    ];
    let read = json!(["5", 7, "0640", "right", ["a"], {"w": 1.0}]);
    assert_eq!(minion.call(&loose)?.ok()?, &read);
    for (wrong, message) in [
        ("count=x", "'count': expected a whole number, not 'x'"),
        ("mode=690", "'mode': expected an octal mode"),
        ("side=up", "'side': expected one of left, right"),
        ("w=[1]", "'w': expected a number, not a list"),
    ] {
        let answer = minion.call(&["sampler.typed", "a", wrong])?;
        assert!(
            answer.code == 1 && answer.stderr.contains(message),
            "{answer}"
        );
    }

    // What JSON lacks, and what looks like its stand-in, comes back as it went.
    let awkward = "[{80: .inf}, {$bytes: é}]";
    let echo = ["--out=raw", "sampler.echo", awkward];
    let echoed = minion.call(&echo)?;
    assert!(
        echoed.stdout.contains("[{80: inf}, {'$bytes': 'é'}]"),
        "{echoed}"
    );

    let events = minion.call(&["beacons.poll", "pulse", "beats='2'"])?;
    assert_eq!(events.ok()?, &json!([{"beat": 0}, {"beat": 1}]));

    let doc = minion.call(&["sys.doc", "sampler.typed"])?;
    let text = "text (string, required)\\n    Any text, on two lines.";
    assert!(doc.stdout.contains(text), "{doc}");
    Ok(())
}

fn an_exception_shows_the_authors_line() -> Result<()> {
    let answer = with_sampler("")?.call(&["sampler.divide", "0"])?;
    let source = fs::read_to_string(checkout("tests/e2e/python/sampler/module.py"))?;
    let line = 1 + source
        .lines()
        .take_while(|it| !it.contains("1 / by"))
        .count();
    let traceback = format!(
        "Traceback (most recent call last):\n  File \"module.py\", line {line}, in divide\n    \
         return 1 / by\nZeroDivisionError: division by zero"
    );
    assert!(
        answer.code == 1 && answer.stderr.contains(&traceback),
        "{answer}"
    );
    Ok(())
}

fn the_standard_library_works() -> Result<()> {
    let minion = with_sampler("")?;
    let call = || minion.call(&["--log-level=info", "sampler.library"]);
    let (first, second) = (call()?, call()?);
    assert_eq!(
        (&first.ok()?[0], &first.value[1]),
        (&json!(2001), &json!("€"))
    );
    assert_ne!(
        first.value[2],
        second.ok()?[2],
        "the random seed is built in"
    );
    for line in ["[WARNING ] logged 1", "[INFO    ] printed"] {
        assert!(first.stderr.contains(line), "{first}");
    }
    Ok(())
}

fn the_host_is_reached_only_as_granted() -> Result<()> {
    let minion = with_sampler("")?;
    minion.file("note", "fetched")?;
    minion.pillar("shop: {port: 8080}")?;
    let reached = json!(["piped", "called", "2", "fetched", 8080, "web01"]);
    assert_eq!(
        minion.call(&["sampler.host", "salt://note"])?.ok()?,
        &reached
    );

    let path = minion.root().join("allowed");
    let name = path.to_string_lossy();
    let dry = minion.call(&[
        "state.single",
        "sampler.written",
        &name,
        "text=a",
        "test=True",
    ])?;
    assert!(
        dry.stdout.contains("nothing may change") && !path.exists(),
        "{dry}"
    );
    minion
        .call(&["state.single", "sampler.written", &name, "text=a"])?
        .ok()?;
    assert_eq!(fs::read_to_string(&path)?, "a");

    let escapes = minion.call(&["sampler.escape", &name])?;
    assert_eq!(escapes.ok()?, &json!(["Denied", "Denied"]));
    Ok(())
}

fn sleeping_ends_at_the_time_limit() -> Result<()> {
    let minion = with_sampler("time: 3s")?;
    minion.call(&["sampler.sleep", "0.01"])?.ok()?;
    let answer = minion.call(&["sampler.sleep", "86400"])?;
    assert!(answer.stderr.contains("reached its time limit"), "{answer}");
    Ok(())
}

fn a_build_explains_mistakes() -> Result<()> {
    let project = Minion::new()?;
    let folder = project.root();
    write(
        &folder.join("pyproject.toml"),
        "project = {name = 'm', version = '1'}",
    )?;
    for (source, message) in [
        ("", "it has no function"),
        ("def f(:", "module.py\", line 2"),
        ("@function\ndef f(): ...", "in parentheses"),
        (
            "@function()\ndef f(a: set): ...",
            "is not a type for an argument",
        ),
        (
            "@function()\ndef f(a):\n  '''F.\n\n  Args:\n    b: B.'''",
            "has b, which is no parameter",
        ),
    ] {
        let source = format!("from saltern_sdk import function\n{source}");
        write(&folder.join("module.py"), source)?;
        let answer = Answer::of(&mut module("build", &folder))?;
        assert!(
            answer.code != 0 && answer.stderr.contains(message),
            "{answer}"
        );
    }
    Ok(())
}

fn the_example_of_an_api_passes_its_cases() -> Result<()> {
    let undeclared = [
        ("os.path.exists('/etc')", "needs.stat("),
        ("subprocess.run('true')", "needs.probe("),
        ("os.putenv('A', 'b')", "needs.environment("),
        ("pwd.getpwuid(0)", "needs.list_accounts()"),
    ];
    let report = test_example("teams-python", &undeclared)?;
    assert_eq!(report.matches("\nok  ").count(), 5 + 4, "{report}");
    Ok(())
}

fn the_example_passes_its_cases() -> Result<()> {
    let connects = "socket.create_connection(('127.0.0.1', 1))";
    test_example("envfile", &[(connects, "needs.connect(")]).map(drop)
}

const TRIES: &str = r#"
import os, pwd, socket, subprocess, saltern_sdk
@saltern_sdk.function(name="extra.tries")
def tries(code: str) -> object:
    """Evaluates an expression."""
    return eval(code)
"#;

/// Runs an example's cases. Since it is built anyway, it also tries code for which it has no need
/// and so lacks the interface, each with the need that the denial must name.
fn test_example(name: &str, undeclared: &[(&str, &str)]) -> Result<String> {
    let project = Minion::new()?;
    let folder = project.root();
    copy(&checkout("examples/modules").join(name), &folder)?;
    let source = folder.join("module.py");
    write(&source, fs::read_to_string(&source)? + TRIES)?;
    let cases = undeclared.iter().map(|(code, need)| {
        let case = json!({"call": "extra.tries", "args": {"code": code}, "fails": need});
        format!("{code:?}: {case}\n")
    });
    write(&folder.join("tests/more.yaml"), String::from_iter(cases))?;
    run(&mut module("test", &folder))
}
