//! The minion's options that bear on rendering.

use std::path::PathBuf;
use std::time::Duration;

use saltern_formats::yaml::ParseOptions;
use saltern_value::{Dict, Value};

use crate::error::Result;
use crate::syntax::Syntax;

/// Bounds on one rendering, far above real use.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Limits {
    /// How deep macros, blocks and recursive loops may call each other.
    pub recursion: usize,
    /// How many steps a rendering may take. An expression is one, and so are 64 bytes made by `*`.
    pub steps: u64,
    /// Its processor time, without that of the functions which it calls through `salt[...]`.
    pub time: Duration,
    /// The size in bytes of the output, and of any one string or list.
    pub output: usize,
    /// The bytes that the whole process may hold while a long rendering runs.
    pub memory: usize,
    /// How deep imports and includes may go.
    pub include_depth: usize,
    /// How deep tags, brackets and operators may nest in a template's text.
    pub nesting: usize,
    /// The bytes of stack that a rendering may use, with those that it starts through `salt[...]`.
    /// The thread needs that much, and some to spare.
    pub stack: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            recursion: 250,
            steps: 20_000_000,
            time: Duration::from_secs(30),
            output: 64 << 20,
            memory: 512 << 20,
            include_depth: 64,
            nesting: 200,
            stack: 1536 << 10,
        }
    }
}

/// How a [`Renderer`](crate::Renderer) behaves. The default is that of a minion with no config.
#[derive(Clone)]
#[non_exhaustive]
pub struct Options {
    /// Bounds on each rendering.
    pub limits: Limits,
    /// Bounds on the YAML that a pipeline or a template reads.
    pub yaml: ParseOptions,
    pub(crate) pipeline: String,
    pub(crate) allowed_renderers: Vec<Value>,
    pub(crate) denied_renderers: Vec<Value>,
    pub(crate) syntax: Syntax,
    pub(crate) sls_syntax: Syntax,
    pub(crate) allow_undefined: bool,
    pub(crate) gpg_keydir: PathBuf,
    pub(crate) gpg_must_succeed: bool,
    pub(crate) nacl: Dict,
    pub(crate) pki_dir: PathBuf,
}

impl Options {
    /// Reads `renderer`, `renderer_whitelist`, `renderer_blacklist`, `jinja_env`, `jinja_sls_env`,
    /// `jinja_trim_blocks`, `jinja_lstrip_blocks`, `allow_undefined`, `gpg_keydir`,
    /// `gpg_decrypt_must_succeed` and `nacl.config`, with `config_dir` and `pki_dir` for defaults.
    pub fn from_opts(opts: &Dict) -> Result<Self> {
        let get = |key: &str| opts.get(key).filter(Value::is_true);
        let path = |key| get(key).map(|path| PathBuf::from(path.to_string()));
        let names = |key| get(key).and_then(|names| names.items()).unwrap_or_default();
        let dict = |key| get(key).and_then(Value::into_dict).unwrap_or_default();
        let syntax = |key| -> Result<Syntax> {
            let mut syntax = Syntax::default().with(&dict(key), key)?;
            syntax.trim_blocks |= get("jinja_trim_blocks").is_some();
            syntax.lstrip_blocks |= get("jinja_lstrip_blocks").is_some();
            Ok(syntax)
        };
        let config_dir = path("config_dir")
            .or_else(|| Some(path("conf_file")?.parent()?.to_owned()))
            .unwrap_or_else(|| "/etc/salt".into());
        Ok(Self {
            limits: Limits::default(),
            yaml: ParseOptions::default(),
            pipeline: get("renderer").map_or("jinja|yaml".into(), |name| name.to_string()),
            allowed_renderers: names("renderer_whitelist"),
            denied_renderers: names("renderer_blacklist"),
            syntax: syntax("jinja_env")?,
            sls_syntax: syntax("jinja_sls_env")?,
            allow_undefined: get("allow_undefined").is_some(),
            gpg_keydir: path("gpg_keydir").unwrap_or_else(|| config_dir.join("gpgkeys")),
            gpg_must_succeed: opts
                .get("gpg_decrypt_must_succeed")
                .is_none_or(|flag| flag.is_true()),
            nacl: dict("nacl.config"),
            pki_dir: path("pki_dir").unwrap_or_else(|| config_dir.join("pki/minion")),
        })
    }
}

impl Default for Options {
    fn default() -> Self {
        Self::from_opts(&Dict::new()).expect("only an option that is set can be wrong")
    }
}
