//! `sdb`: values that are kept outside the configuration.

use saltern_config::sdb;
use saltern_value::Value;

use super::{Args, Native, native};
use crate::caller::Caller;
use crate::error::{Error, Result};

pub(super) static FUNCTIONS: &[Native] = &[native(
    "get(uri, strict=)",
    "The value at sdb://profile/key. Anything else stands for itself, or with strict is an error.",
    get,
)];

fn get(caller: &Caller, args: &Args) -> Result<Value> {
    let uri = args.value("uri");
    // A profile names files for the host to read, so only the minion's own config may define one.
    let value = match uri.as_str() {
        Some(text) => sdb::get(text, |name| caller.job.config.get(name)).map_err(Error::Failed)?,
        None => uri.clone(),
    };
    if args.flag("strict", false) && value == uri {
        return Err(Error::Arguments(format!(
            "{uri} is not sdb://profile/key with a profile of the minion's config"
        )));
    }
    Ok(value)
}
