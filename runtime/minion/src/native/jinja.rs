//! `jinja`: what a template would import, for a look at a formula's map files.

use saltern_formats::json;
use saltern_render::Source;
use saltern_value::{Value, dict};

use super::{Args, Native, native};
use crate::caller::Caller;
use crate::error::{Error, Result};
use crate::templates::Templates;

pub(super) static FUNCTIONS: &[Native] = &[
    native(
        "load_map(path, value)",
        "A variable of a Jinja file on the file server, such as a formula's map.jinja.",
        load_map,
    ),
    native(
        "import_yaml(path)",
        "The data of a YAML file on the file server, after Jinja.",
        |caller, args| import(caller, args, "import_yaml", "as imported"),
    ),
    native(
        "import_json(path)",
        "The data of a JSON file on the file server, after Jinja.",
        |caller, args| import(caller, args, "import_json", "as imported"),
    ),
];

fn load_map(caller: &Caller, args: &Args) -> Result<Value> {
    let name = args.text("value", "");
    if name.is_empty() || !name.chars().all(|it| it.is_alphanumeric() || it == '_') {
        return Err(Error::Arguments(format!(
            "'{name}' is not the name of a variable"
        )));
    }
    import(
        caller,
        args,
        "from",
        &format!("import {name} as imported with context"),
    )
}

/// Runs `{% TAG PATH REST %}`, and gives the variable `imported`, as JSON carries it.
fn import(caller: &Caller, args: &Args, tag: &str, rest: &str) -> Result<Value> {
    let path = Value::from(args.text("path", "")).repr().to_string();
    let text = format!("{{% {tag} {path} {rest} %}}{{{{ imported | tojson }}}}");
    let templates = Templates::new(caller, &*caller.job.files);
    let context = templates.context(&caller.saltenv, &dict! { "sls" => "" });
    let rendered =
        (caller.job.renderer()?).render_text(&Source::new("<import>", text), &context)?;
    json::parse(&rendered).map_err(Error::failed)
}
