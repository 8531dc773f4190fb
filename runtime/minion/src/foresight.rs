//! Asking the master early for what a state run will need.

use std::io::Write;

use saltern_files::FileName;
use saltern_formats::msgpack;
use saltern_machine::{Algorithm, Content};
use saltern_states::Plan;
use saltern_store::{Folder, OwnFile};
use saltern_value::{Dict, Value, dict, list};

use crate::caller::Caller;

/// The version of a stored list. One of any other is as good as none.
const FORMAT: i64 = 1;

/// The most files in a list, and the most lists.
const MOST_FILES: usize = 20_000;
const MOST_LISTS: usize = 64;

/// The files that the last run of the same subject looked for. They are only a guess at this run's, whose
/// own list replaces them when this is dropped.
pub(crate) struct Foresight {
    caller: Caller,
    list: OwnFile,
    last: Vec<FileName>,
}

impl Foresight {
    /// Starts to ask about those files, if they are a master's and the run is the author's.
    pub(crate) fn begin(caller: &Caller, subject: &Value) -> Option<Self> {
        (caller.job.remote_files.as_ref()).filter(|_| caller.call.grant().is_author())?;
        let name = Content::from_bytes(subject.repr().to_string()).hash_for_host(Algorithm::Sha256);
        let list = folder(caller).file(name.ok()?);
        let last = read(&list).unwrap_or_default();
        (caller.job.files).expect(&mut last.iter().map(|name| vec![name.clone()]));
        let caller = caller.clone();
        Some(Self { caller, list, last })
    }

    /// Adds the `salt://` sources that the states of `plan` name.
    pub(crate) fn expect_sources(&self, plan: &Plan) {
        let states = plan.to_value().items().unwrap_or_default();
        let mut sources = states.iter().filter_map(Value::as_dict).map(sources_of);
        self.caller.job.files.expect(&mut sources);
    }

    fn write(&self, used: &[FileName]) -> Option<()> {
        let files = used.iter().map(|it| list![&it.saltenv, &it.path]);
        let stored = dict! { "format" => FORMAT, "files" => files.collect::<Value>() };
        let mut draft = self.list.draft().ok()?;
        let packed = msgpack::encode(&stored.into()).ok()?;
        draft.file.write_all(&packed).ok()?;
        self.caller.job.machine.publish(draft).ok()?;

        let folder = folder(&self.caller);
        let mut lists: Vec<_> = folder
            .names()
            .into_iter()
            .map(|it| folder.file(it))
            .collect();
        let surplus = lists.len().checked_sub(MOST_LISTS)?;
        lists.sort_by_cached_key(|list| list.metadata().and_then(|it| it.modified()).ok());
        lists[..surplus]
            .iter()
            .try_for_each(|list| list.remove().map(drop))
            .ok()
    }
}

impl Drop for Foresight {
    fn drop(&mut self) {
        let mut used = self
            .caller
            .job
            .remote_files
            .as_ref()
            .map(|it| it.used())
            .unwrap_or_default();
        used.truncate(MOST_FILES);
        if !used.is_empty() && used != self.last {
            // Without it, the next run is only slower.
            let _ = self.write(&used);
        }
    }
}

fn folder(caller: &Caller) -> Folder {
    caller.job.cache.part("saltern").part("foresight")
}

fn read(list: &OwnFile) -> Option<Vec<FileName>> {
    let stored = msgpack::decode(&list.read().ok()??).ok()?;
    let name = |pair: &Value| match &pair.items()?[..] {
        [saltenv, path] => Some(FileName::new(saltenv.as_str()?, path.as_str()?)),
        _ => None,
    };
    let files = stored
        .get("files")
        .filter(|_| stored.get("format") == Some(FORMAT.into()))?;
    files.items()?.iter().map(name).collect()
}

/// The files of which a state will take the first that exists.
fn sources_of(state: &Dict) -> Vec<FileName> {
    // Its source is a folder, whose listing looks ahead by itself.
    if state.get("fun") == Some("recurse".into()) {
        return Vec::new();
    }
    let own = state.get("saltenv").or_else(|| state.get("__env__"));
    let own = own.map_or("base".into(), |saltenv| saltenv.to_string());
    let name = |item: Value| {
        // An item may be `URL: digest`.
        let url = item
            .as_dict()
            .and_then(|it| it.keys().next())
            .unwrap_or(item);
        FileName::of_url(url.as_str()?, &own)
    };
    let items = state
        .get("source")
        .into_iter()
        .flat_map(|it| it.one_or_many());
    items.filter_map(name).collect()
}
