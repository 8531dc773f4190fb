//! A large file that targets are sent. It is hashed once and compressed once, and the cache keeps both.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::OnceLock;
use std::thread;
use std::time::Duration;

use flate2::Compression;
use flate2::write::GzEncoder;
use saltern_store::{Folder, OwnFile};

use crate::Failure;
use crate::digest::{digest, is_digest, read_part, stamp};

/// How much one thread compresses at a time. gzip takes such members, one after another, for one file.
const MEMBER: usize = 4 << 20;

/// Higher levels take twice the time, and save a twentieth.
const LEVEL: u32 = 2;

/// What is older than this makes way for a new parcel. It is made again if it is still needed.
const KEPT_FOR: Duration = Duration::from_secs(7 * 24 * 3600);

pub(super) struct Parcel {
    file: File,
    pub(super) size: u64,
    digest: String,
    store: Folder,
    packed: OnceLock<Result<Packed, Failure>>,
}

/// A parcel in gzip.
pub(super) struct Packed {
    pub(super) file: File,
    pub(super) size: u64,
}

impl Parcel {
    /// The file at `path`. `store` has its digest by its stamp, and its packed form by its digest.
    #[expect(clippy::disallowed_methods, reason = "it is an installed file")]
    pub(super) fn open(path: &Path, store: &Folder) -> Result<Self, Failure> {
        let open = || {
            let file = File::open(path)?;
            let note = store.file(stamp(&file)?);
            let noted = note
                .read()
                .ok()
                .flatten()
                .and_then(|it| String::from_utf8(it).ok());
            let digest = match noted.filter(|it| is_digest(it)) {
                Some(digest) => digest,
                // Without the note, the next run only takes longer.
                None => digest(&file).inspect(|it| _ = note.write(it.as_bytes(), 0o600))?,
            };
            io::Result::Ok(Self {
                size: file.metadata()?.len(),
                file,
                digest,
                store: store.clone(),
                packed: OnceLock::new(),
            })
        };
        open().map_err(|error| Failure::cannot(format!("read {}", path.display()), error))
    }

    pub(super) fn digest(&self) -> &str {
        &self.digest
    }

    pub(super) fn packed(&self) -> Result<&Packed, Failure> {
        let place = self.store.file(format!("{}.gz", self.digest));
        let open = || {
            // Another controller may be at it.
            let lock = self.store.file(".lock").open_in_place()?;
            lock.lock()?;
            if !place.exists() {
                self.prune();
                self.pack(&place)?;
            }
            let file = place.open()?;
            let size = file.metadata()?.len();
            lock.unlock().map(|()| Packed { file, size })
        };
        let cannot = |error| Failure::cannot(format!("write {}", place.path().display()), error);
        let packed = self.packed.get_or_init(|| open().map_err(cannot));
        packed.as_ref().map_err(Clone::clone)
    }

    fn pack(&self, place: &OwnFile) -> io::Result<()> {
        let member = |offset| {
            let mut encoder = GzEncoder::new(Vec::new(), Compression::new(LEVEL));
            encoder.write_all(&read_part(&self.file, offset, MEMBER)?)?;
            encoder.finish()
        };
        let offsets = Vec::from_iter((0..self.size).step_by(MEMBER));
        let mut draft = place.draft()?;
        for batch in offsets.chunks(thread::available_parallelism().map_or(1, usize::from)) {
            thread::scope(|scope| {
                let workers =
                    Vec::from_iter(batch.iter().map(|&it| scope.spawn(move || member(it))));
                workers.into_iter().try_for_each(|worker| {
                    let member = worker.join().expect("compressing does not panic")?;
                    draft.file.write_all(&member)
                })
            })?;
        }
        draft.durable().publish()
    }

    fn prune(&self) {
        let names = self
            .store
            .names()
            .into_iter()
            .filter(|it| !it.starts_with('.'));
        for file in names.map(|name| self.store.file(name)) {
            if file.age().is_some_and(|age| age > KEPT_FOR) {
                let _ = file.remove();
            }
        }
    }
}

impl Packed {
    /// Its bytes. Threads may each have a reader.
    pub(super) fn reader(&self) -> impl Read {
        struct Reader<'a>(&'a File, u64);
        impl Read for Reader<'_> {
            fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
                (self.0.read_at(buffer, self.1)).inspect(|&count| self.1 += count as u64)
            }
        }
        Reader(&self.file, 0)
    }
}
