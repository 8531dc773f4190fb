//! No state function goes without a side-by-side case.

use std::collections::BTreeSet;

use anyhow::{Context, ensure};

use super::settings::Settings;
use crate::support::{Minion, Result, folders};

pub fn every_state_function_has_a_case() -> Result<()> {
    let names = Minion::new()?.call(&["sys.list_state_functions"])?;
    let names = names.ok()?.as_array().context("the names are a list")?;
    let mut unused: BTreeSet<_> = names.iter().filter_map(|name| name.as_str()).collect();
    ensure!(unused.contains("file.managed"), "the list is {unused:?}");
    // Salt has none of these.
    let ours = ["action.", "component.", "library."];
    unused.retain(|name| !ours.iter().any(|module| name.starts_with(module)));

    // Many cases make their states in a loop, so they are compiled, not searched.
    for (name, case) in folders("tests/parity") {
        // A case with Python of its own is about that, and does not compile without the interpreter.
        if !case.join("main.sls").exists() || Settings::read(&case)?.python {
            continue;
        }
        let minion = Minion::new()?;
        minion.copy(&case, "url: http://127.0.0.1\n")?;
        let answer = minion.call(&["state.show_low_sls", "main"])?;
        let chunks = answer.ok().with_context(|| format!("compiling {name}"))?;
        for chunk in chunks.as_array().into_iter().flatten() {
            let word = |key: &str| chunk[key].as_str().unwrap_or_default();
            unused.remove(format!("{}.{}", word("state"), word("fun")).as_str());
        }
    }
    ensure!(
        unused.is_empty(),
        "no main.sls in tests/parity uses {unused:?}"
    );
    Ok(())
}
