//! Proxy minions. The scenario under a master is `tests/fleet/proxies.py`.

use libtest_mimic::Trial;

use crate::fleet::script;
use crate::support::{Result, interpreter, run, trials};

pub fn trials() -> Vec<Trial> {
    trials![devices_are_managed_under_a_master: [Tool("python3"), Salt, Salt3006, Python]]
}

fn devices_are_managed_under_a_master() -> Result<()> {
    run(script("proxies.py").env("SALTERN_TEST_PYTHON", interpreter()?)).map(drop)
}
