//! Results that wait on disk for a master that is away.
//!
//! Each is a file of msgpack, `{version: 1, load: {...}}`, whose name starts with the time.

use std::fs;
use std::path::PathBuf;

use saltern_formats::msgpack;
use saltern_value::{Dict, dict};

use crate::error::{Error, Result};
use crate::options::Options;
use crate::{crypto, store};

const VERSION: i32 = 1;

/// A schedule goes on while the master is away, and must not fill the disk.
const MAX_BYTES: u64 = 256 << 20;

/// The folder of one master's results.
#[derive(Clone)]
pub(crate) struct Outbox(pub(crate) PathBuf);

impl Outbox {
    pub(crate) fn keep(&self, load: &Dict) -> Result<()> {
        let record =
            msgpack::encode(&dict! { "version" => VERSION, "load" => load.clone() }.into())?;
        let time = jiff::Timestamp::now().as_microsecond();
        let name = format!("{time:020}-{}.result", crypto::nonce());
        store::replace(&self.0.join(name), &record, 0o600)?;
        let mut total = 0;
        for (index, path) in self.waiting().iter().rev().enumerate() {
            total += fs::metadata(path).map_or(0, |file| file.len().max(4096));
            if index > 0 && total > MAX_BYTES {
                tracing::error!("Too many results wait: dropping {}", path.display());
                fs::remove_file(path).map_err(|error| Error::file("remove", path, error))?;
            }
        }
        Ok(())
    }

    /// Sends each result, oldest first, and removes it once it has arrived.
    pub(crate) async fn flush(&self, send: impl AsyncFn(&Dict) -> Result<()>) -> Result<()> {
        for path in self.waiting() {
            let record = store::read(&path)?.and_then(|bytes| msgpack::decode(&bytes).ok());
            let record = record.filter(|record| record.get("version") == Some(VERSION.into()));
            let done = match record.unwrap_or_default().value("load").as_dict() {
                Some(load) => {
                    send(load).await?;
                    fs::remove_file(&path)
                }
                None => {
                    let aside = path.with_extension("unreadable");
                    tracing::error!(
                        "A kept result is damaged, or from a later release: see {}",
                        aside.display()
                    );
                    fs::rename(&path, aside)
                }
            };
            done.map_err(|error| Error::file("remove", &path, error))?;
        }
        Ok(())
    }

    fn waiting(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(&self.0).into_iter().flatten().flatten();
        let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
        paths.retain(|path| path.extension().is_some_and(|end| end == "result"));
        paths.sort();
        paths
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    #[tokio::test]
    async fn a_result_stays_until_it_arrives_and_a_damaged_one_is_set_aside() {
        let folder = tempfile::tempdir().unwrap();
        let outbox = Outbox(folder.path().into());
        fs::write(folder.path().join("0.result"), "junk").unwrap();
        let loads = [dict! { "jid" => 1 }, dict! { "jid" => 2 }];
        loads.iter().for_each(|load| outbox.keep(load).unwrap());
        let away = async |_: &Dict| Err(Error::Unreachable(String::new()));
        assert!(outbox.flush(away).await.is_err());

        let sent = RefCell::new(Vec::new());
        let back = async |load: &Dict| {
            sent.borrow_mut().push(load.clone());
            Ok(())
        };
        outbox.flush(&back).await.unwrap();
        outbox.flush(&back).await.unwrap();
        assert_eq!(*sent.borrow(), loads);
        assert!(folder.path().join("0.unreadable").exists());
    }
}
