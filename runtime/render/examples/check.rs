//! Parses the templates named on the command line, and prints the errors.

#![expect(clippy::disallowed_methods, reason = "the user names these files")]

use std::process::ExitCode;

use saltern_render::{Renderer, Source};

fn main() -> std::io::Result<ExitCode> {
    let (renderer, mut code) = (Renderer::default(), ExitCode::SUCCESS);
    for path in std::env::args().skip(1) {
        if let Err(error) = renderer.check(&Source::new(&path, std::fs::read(&path)?)) {
            println!("{error}");
            code = ExitCode::FAILURE;
        }
    }
    Ok(code)
}
