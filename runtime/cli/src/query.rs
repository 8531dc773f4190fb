//! The commands besides `call` and `plan` that a tenant's user may run: `journal`, `undo` and
//! `policy explain`. Each is answered in this process, or by a worker of `saltern serve`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use saltern_formats::wire;
use saltern_minion::{Minion, Request};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::common::Common;
use crate::serve::client;
use crate::terminal;

/// A command's options, which cross the daemon's socket as named arguments.
pub trait Query: Serialize + DeserializeOwned {
    /// What stands for it in place of a function. No function's name is without a dot.
    const FUNCTION: &str;

    fn answer(&self, minion: &Minion, audience: Audience<'_>) -> Result<Answer>;
}

/// Whom an answer is for.
#[derive(Clone, Copy)]
pub enum Audience<'a> {
    /// The host's owner, who may have named a tenant.
    Owner(Option<&'a str>),
    /// The tenant with this name, who has sent this request.
    Tenant(&'a str, &'a Request),
}

impl<'a> Audience<'a> {
    pub fn tenant(self) -> Option<&'a str> {
        match self {
            Self::Owner(tenant) => tenant,
            Self::Tenant(name, _) => Some(name),
        }
    }
}

/// What a command prints, and its exit code.
pub struct Answer {
    pub text: String,
    pub code: u8,
}

/// The flag for a daemon that does not listen at the usual place.
#[derive(clap::Args)]
pub struct Door {
    /// Ask `saltern serve` at this socket [default for all but root: /run/saltern/serve.sock]
    #[arg(long, value_name = "PATH", requires = "tenant")]
    socket: Option<PathBuf>,
}

impl Door {
    /// The socket that a command about `tenant` goes to, unless it runs in this process.
    pub fn route(&self, tenant: Option<&str>, common: &Common) -> Result<Option<PathBuf>> {
        match tenant {
            Some(_) => client::route(self.socket.as_deref(), common.config_dir()),
            None => Ok(None),
        }
    }
}

/// Has `query` answered, and prints that.
pub fn run<Q: Query>(
    query: &Q,
    tenant: Option<&str>,
    door: &Door,
    common: &Common,
) -> Result<ExitCode> {
    let Answer { text, code } = match door.route(tenant, common)?.zip(tenant) {
        None => query.answer(&common.minion()?, Audience::Owner(tenant))?,
        Some((socket, tenant)) => {
            let mut request = Request::new(Q::FUNCTION);
            let options = wire::decode(&serde_json::to_string(query)?)?;
            request.kwargs = options.into_dict().unwrap_or_default();
            let returned = client::call(&socket, tenant, &request)?.1?;
            let (Some(text), Ok(code)) = (returned.value.as_str(), returned.retcode.try_into())
            else {
                bail!("the daemon's answer is not that of a command");
            };
            let text = text.to_owned();
            Answer { text, code }
        }
    };
    terminal::print(&text).context("cannot write to standard output")?;
    Ok(code.into())
}
