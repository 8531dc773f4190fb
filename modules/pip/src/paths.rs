//! Where a virtual environment keeps its packages.

use saltern_sdk::process::Command;
use saltern_sdk::{Result, bail, file, function, path};

// Each function's needs repeat its program, so that it may run no other.
const SITE: &str = "import sysconfig; print(sysconfig.get_path('purelib'))";
const DISTRIBUTION: &str =
    "import importlib.metadata as m, sys; print(m.distribution(sys.argv.pop()).locate_file(''))";

/// What the environment's Python prints. It is isolated, and so imports nothing from the working folder.
fn ask(venv: &str, code: &str, argument: Option<String>) -> Result<String> {
    let python = path::join(venv, "bin/python");
    if file::kind(&python, false)?.is_none() {
        bail!("Path '{venv}' does not appear to be a virtualenv: '{python}' not found.");
    }
    let answer = Command::new(python)
        .args(["-I", "-c", code])
        .args(argument)
        .read()?;
    Ok(answer.trim_end().into())
}

/// The folder that packages are installed in.
#[function(
    name = "virtualenv.get_site_packages",
    needs(
        stat("{venv}/bin/python"),
        probe(
            "{venv}/bin/python",
            "-I",
            "-c",
            "import sysconfig; print(sysconfig.get_path('purelib'))"
        )
    )
)]
pub fn get_site_packages(
    /// The environment's folder.
    venv: String,
) -> Result<String> {
    ask(&venv, SITE, None)
}

/// The folder that holds an installed package.
#[function(
    name = "virtualenv.get_distribution_path",
    needs(
        stat("{venv}/bin/python"),
        probe(
            "{venv}/bin/python",
            "-I",
            "-c",
            "import importlib.metadata as m, sys; print(m.distribution(sys.argv.pop()).locate_file(''))",
            "{distribution}"
        )
    )
)]
pub fn get_distribution_path(
    /// The environment's folder.
    venv: String,
    /// The package's name.
    distribution: String,
) -> Result<String> {
    ask(&venv, DISTRIBUTION, Some(distribution))
}
