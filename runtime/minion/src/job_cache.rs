//! The results that `cache_jobs` keeps, where and as Salt does.

use saltern_config::Config;
use saltern_formats::msgpack;
use saltern_store::Folder;
use saltern_value::{Dict, Value};

use crate::error::{Error, Result};

/// In the cache. It has a folder for each job.
pub(crate) const FOLDER: &str = "minion_jobs";

/// Keeps what was sent to the master about a job, for `saltutil.find_cached_job`.
pub fn cache_job(config: &Config, jid: &str, answer: &Dict) -> Result<()> {
    if !saltern_machine::journal::is_jid(jid) {
        return Err(Error::Arguments(format!("{jid:?} is not a job id")));
    }
    let folder = Folder::ambient(config.cachedir()).part(FOLDER);
    let file = folder.file(format!("{jid}/return.p"));
    let bytes = msgpack::encode(&answer.clone().into()).map_err(Error::failed)?;
    (file.write(&bytes, 0o600)).map_err(|error| Error::file("write", &file.path(), error))
}

pub(crate) fn find(cache: &Folder, jid: &str) -> Result<Option<Value>> {
    let file = cache.part(FOLDER).file(format!("{jid}/return.p"));
    let bytes = (file.read()).map_err(|error| Error::file("read", &file.path(), error))?;
    bytes
        .map(|bytes| msgpack::decode(&bytes).map_err(Error::failed))
        .transpose()
}
