use saltern_sdk::{Outcome, Result, context, file, function, module, state};

module! {
    /// Greets people.
    name = "__NAME__",
    functions = [hello, greeted],
}

/// Returns a greeting.
#[function]
fn hello(
    /// Whom to greet.
    #[arg(default = "world")]
    name: String,
) -> String {
    format!("Hello, {name}!")
}

/// Keeps a greeting in the message of the day.
#[state(needs(write("/etc/motd.d/{name}")))]
fn greeted(
    /// Whom to greet, and the name of the file.
    name: String,
) -> Result<Outcome> {
    let path = format!("/etc/motd.d/{name}");
    let text = format!("Hello, {name}!\n");
    if file::read_text(&path)?.as_ref() == Some(&text) {
        return Ok(Outcome::succeeded("The greeting is in place"));
    }
    if context::is_test() {
        return Ok(Outcome::pending("The greeting would be written").change("text", text));
    }
    file::write_bytes(&path, &text)?;
    Ok(Outcome::succeeded("The greeting is written").change("text", text))
}
