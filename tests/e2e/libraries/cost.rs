//! The benchmark of libraries, which `./dev bench-libraries` runs. It is here for the rig of `services`.

use std::time::Instant;

use anyhow::{Context, ensure};
use libtest_mimic::Trial;

use super::services;
use crate::support::{Answer, Minion, Program, Result, checkout, trials};

const RUNS: usize = 5;

/// Ten states of each.
const STATES: &str = "
{% for n in range(10) %}
role{{ n }}: postgres_user.present
base{{ n }}: mysql_database.present
user{{ n }}: {mysql_user.present: [password: sesame]}
key{{ n }}: {redis.string: [value: kept]}
module{{ n }}: {apache_module.enabled: [name: {{ 'alias dir env filter mime deflate autoindex negotiation setenvif status'.split()[n] }}]}
{% endfor %}";

pub fn trials() -> Vec<Trial> {
    match std::env::var_os("SALTERN_BENCH") {
        Some(_) => trials![fifty_states_beside_salt: [Debian, Salt, Python, Extensions]],
        None => Vec::new(),
    }
}

fn fifty_states_beside_salt() -> Result<()> {
    let packages = ["apache2", "mariadb-server", "postgresql", "redis-server"];
    let mut minion = Minion::under_systemd(&packages)?.with_python()?;
    services::install(&mut minion, Program::Saltern)?;
    minion.load(&checkout("tests/e2e/libraries/services"), "")?;
    minion.apply(STATES)?.ok()?;

    let programs = [Program::Saltern, Program::Salt];
    let mut costs = programs.map(|_| Vec::new());
    for _ in 0..RUNS {
        for (program, costs) in programs.into_iter().zip(&mut costs) {
            costs.push(no_op(&minion, program)?);
        }
    }
    println!("\n| 50 states of libraries, no-op | Processor time | Elapsed |\n| --- | --- | --- |");
    for (name, costs) in ["Saltern", "Salt"].into_iter().zip(costs) {
        let [processor, elapsed] = [0, 1].map(|at| median(costs.iter().map(|cost| cost[at])));
        println!("| {name} | {processor:.2} s | {elapsed:.2} s |");
    }
    Ok(())
}

/// The processor time of a run, with the programs that it starts, and the time that it took.
fn no_op(minion: &Minion, program: Program) -> Result<[f64; 2]> {
    let mut command = minion.command(program);
    command.args(["--out=json", "state.apply", "main"]);
    let (before, started) = (childrens_time()?, Instant::now());
    let answer = Answer::of(&mut command)?;
    let cost = [childrens_time()? - before, started.elapsed().as_secs_f64()];
    ensure!(answer.states().count() == 50, "{answer}");
    answer.unchanged().map(|()| cost)
}

/// The seconds that all which this process has waited for has computed.
fn childrens_time() -> Result<f64> {
    let stat = std::fs::read_to_string("/proc/self/stat")?;
    let (_, fields) = stat.rsplit_once(") ").context("it has no name")?;
    // `cutime` and `cstime`.
    let ticks = fields.split(' ').skip(13).take(2).map(str::parse::<f64>);
    Ok(ticks.sum::<Result<f64, _>>()? / rustix::param::clock_ticks_per_second() as f64)
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
