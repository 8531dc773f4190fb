//! Results that wait on disk for a master that is away.
//!
//! Each is a file of msgpack, `{version: 1, load: {...}}`, whose name starts with the time.

use saltern_formats::msgpack;
use saltern_store::Folder;
use saltern_value::{Dict, dict};

use crate::crypto;
use crate::error::{Error, Result};
use crate::options::Options;

const VERSION: i32 = 1;

/// A schedule goes on while the master is away, and must not fill the disk.
const MAX_BYTES: u64 = 256 << 20;

/// The folder of one master's results.
#[derive(Clone)]
pub(crate) struct Outbox(pub(crate) Folder);

impl Outbox {
    pub(crate) fn keep(&self, load: &Dict) -> Result<()> {
        let record =
            msgpack::encode(&dict! { "version" => VERSION, "load" => load.clone() }.into())?;
        let time = jiff::Timestamp::now().as_microsecond();
        let name = format!("{time:020}-{}.result", crypto::nonce());
        let file = self.0.file(name);
        file.write(&record, 0o600)
            .map_err(|error| Error::file("write", &file.path(), error))?;
        let mut total = 0;
        for (index, name) in self.waiting().iter().rev().enumerate() {
            let file = self.0.file(name);
            total += file.metadata().map_or(0, |found| found.len().max(4096));
            if index > 0 && total > MAX_BYTES {
                tracing::error!("Too many results wait: dropping {}", file.path().display());
                file.remove()
                    .map_err(|error| Error::file("remove", &file.path(), error))?;
            }
        }
        Ok(())
    }

    /// Sends each result, oldest first, and removes it once it has arrived.
    pub(crate) async fn flush(&self, send: impl AsyncFn(&Dict) -> Result<()>) -> Result<()> {
        for name in self.waiting() {
            let file = self.0.file(&name);
            let bytes = file
                .read()
                .map_err(|error| Error::file("read", &file.path(), error))?;
            let record = bytes.and_then(|bytes| msgpack::decode(&bytes).ok());
            let record = record.filter(|record| record.get("version") == Some(VERSION.into()));
            let done = match record.unwrap_or_default().value("load").as_dict() {
                Some(load) => {
                    send(load).await?;
                    file.remove().map(drop)
                }
                None => {
                    let aside = std::path::Path::new(&name).with_extension("unreadable");
                    tracing::error!(
                        "A kept result is damaged, or from a later release: see {}",
                        self.0.path().join(&aside).display()
                    );
                    self.0.open().and_then(|dir| dir.rename(&name, &dir, aside))
                }
            };
            done.map_err(|error| Error::file("remove", &file.path(), error))?;
        }
        Ok(())
    }

    fn waiting(&self) -> Vec<String> {
        let mut names = self.0.names();
        names.retain(|name| name.ends_with(".result"));
        names
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    #[tokio::test]
    async fn a_result_stays_until_it_arrives_and_a_damaged_one_is_set_aside() {
        let folder = tempfile::tempdir().unwrap();
        let outbox = Outbox(Folder::ambient(folder.path()));
        outbox.0.file("0.result").write(b"junk", 0o600).unwrap();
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
        assert!(outbox.0.file("0.unreadable").exists());
    }
}
