//! `wit/file.wit`.

use saltern_machine::file::{self, Acl, AclSubject, Attributes, Kind, Metadata, WriteOptions};
use saltern_machine::file::{path_from_text as path, path_to_text as text};
use saltern_machine::{Content, Turn};
use wasmtime::component::Resource;

use super::{Fault, Host, Result};
use crate::bindings::wit::{file as wit, types};

const NANOSECONDS: f64 = 1e9;

/// A time in seconds, as nanoseconds.
fn exact(seconds: f64) -> i64 {
    (seconds * NANOSECONDS) as i64
}

/// The most turns that a call holds. Each makes every other slower to take.
const MAX_TURNS: usize = 1000;

impl wit::Host for Host {
    fn stat(&mut self, at: String, follow: bool) -> Result<Option<wit::Metadata>> {
        Ok(file::stat(&self.call, &path(&at), follow)?.map(|found| self.describe(&found)))
    }

    fn statvfs(&mut self, at: String) -> Result<wit::FileSystem> {
        let found = file::statvfs(&self.call, &path(&at))?;
        Ok(wit::FileSystem {
            bsize: found.f_bsize,
            frsize: found.f_frsize,
            blocks: found.f_blocks,
            bfree: found.f_bfree,
            bavail: found.f_bavail,
            files: found.f_files,
            ffree: found.f_ffree,
            favail: found.f_favail,
            // The kernel adds a bit to say that the others are valid.
            flag: found.f_flag.bits() & !0x20,
            namemax: found.f_namemax,
            fsid: found.f_fsid,
        })
    }

    fn get_acl(&mut self, at: String, follow: bool) -> Result<wit::Acl> {
        Ok(file::get_acl(&self.call, &path(&at), follow)?.into())
    }

    fn set_acl(&mut self, at: String, acl: wit::Acl, follow: bool) -> Result<()> {
        Ok(file::set_acl(&self.call, &path(&at), acl.into(), follow)?)
    }

    fn plan_acl(&mut self, at: String, acl: wit::Acl, follow: bool) -> Result<()> {
        Ok(file::plan_acl(&self.call, &path(&at), acl.into(), follow)?)
    }

    fn write_sysfs(&mut self, at: String, value: Vec<u8>) -> Result<()> {
        Ok(file::write_sysfs(&self.call, &path(&at), &value)?)
    }

    fn resolve(&mut self, at: String) -> Result<String> {
        Ok(text(&file::resolve(&self.call, &path(&at))?))
    }

    fn list(&mut self, at: String) -> Result<Vec<wit::Entry>> {
        let entries = file::list(&self.call, &path(&at))?.into_iter();
        Ok(entries
            .map(|(name, kind)| wit::Entry {
                name: text(&name),
                kind: kind.into(),
            })
            .collect())
    }

    fn open(&mut self, at: String) -> Result<Resource<Content>> {
        self.hand_over(file::open(&self.call, &path(&at))?)
    }

    fn changes(
        &mut self,
        at: String,
        events: Vec<String>,
        recurse: bool,
        auto_add: bool,
    ) -> Result<Vec<wit::Change>> {
        let interest = file::Interest::new(&events, recurse, auto_add)?;
        let changes = file::changes(&self.call, &path(&at), interest)?.into_iter();
        Ok(changes
            .map(|change| wit::Change {
                watched: text(&change.watched),
                path: text(&change.path),
                event: change.event.into(),
                is_directory: change.is_directory,
            })
            .collect())
    }

    fn find_user(&mut self, name: String) -> wasmtime::Result<Option<wit::User>> {
        let user = self.call.machine().user(&name);
        Ok(user.map(|user| wit::User {
            home: text(&user.home),
            name: user.name,
            uid: user.uid,
            gid: user.gid,
        }))
    }

    fn find_group(&mut self, name: String) -> wasmtime::Result<Option<wit::Group>> {
        let group = self.call.machine().group(&name);
        Ok(group.map(|group| wit::Group {
            name: group.name,
            gid: group.gid,
        }))
    }

    fn write(
        &mut self,
        at: String,
        content: Resource<Content>,
        options: wit::WriteOptions,
    ) -> Result<u32> {
        let content = self.table.get(&content)?;
        Ok(file::write(
            &self.call,
            &path(&at),
            content,
            &options.into(),
        )?)
    }

    fn write_all(
        &mut self,
        files: Vec<wit::Writing>,
    ) -> Result<Vec<std::result::Result<u32, types::Error>>> {
        let convert = |file: wit::Writing| {
            Ok(file::Writing {
                path: path(&file.path),
                content: self.table.get(&file.content)?.clone(),
                options: file.options.into(),
                modified: file.modified.map(exact),
            })
        };
        let files = files.into_iter().map(convert).collect::<Result<Vec<_>>>()?;
        let results = file::write_all(&self.call, &files)?.into_iter();
        let convert = |result: saltern_machine::Result<u32>| match result {
            Ok(mode) => Ok(Ok(mode)),
            Err(error) => types::Host::convert_error(self, error.into())
                .map(Err)
                .map_err(Fault::Trap),
        };
        results.map(convert).collect()
    }

    fn plan_write(
        &mut self,
        at: String,
        content: Resource<Content>,
        options: wit::WriteOptions,
    ) -> Result<u32> {
        Ok(file::plan_write(
            &self.call,
            &path(&at),
            self.table.get(&content)?,
            &options.into(),
        )?)
    }

    fn append(&mut self, at: String, bytes: Vec<u8>) -> Result<u32> {
        Ok(file::append(&self.call, &path(&at), &bytes)?)
    }

    fn plan_append(&mut self, at: String, bytes: Vec<u8>) -> Result<u32> {
        Ok(file::plan_append(&self.call, &path(&at), &bytes)?)
    }

    fn fit_mode(&mut self, at: String, content: Resource<Content>, mode: u32) -> Result<u32> {
        Ok(file::fit_mode(
            &self.call,
            &path(&at),
            self.table.get(&content)?,
            mode,
        )?)
    }

    fn take_turn(&mut self, at: String) -> Result<()> {
        self.hold(file::take_turn(&self.call, &path(&at), true)?);
        Ok(())
    }

    fn set_attributes(
        &mut self,
        at: String,
        attributes: wit::Attributes,
        follow: bool,
    ) -> Result<()> {
        Ok(file::set_attributes(
            &self.call,
            &path(&at),
            &attributes.into(),
            follow,
        )?)
    }

    fn plan_attributes(
        &mut self,
        at: String,
        attributes: wit::Attributes,
        follow: bool,
    ) -> Result<()> {
        Ok(file::plan_attributes(
            &self.call,
            &path(&at),
            &attributes.into(),
            follow,
        )?)
    }

    fn protect(&mut self, at: String, keep_mode: bool) -> Result<Option<u32>> {
        Ok(file::protect(&self.call, &path(&at), keep_mode)?)
    }

    fn set_times(
        &mut self,
        at: String,
        accessed: Option<f64>,
        modified: Option<f64>,
    ) -> Result<()> {
        Ok(file::set_times(
            &self.call,
            &path(&at),
            accessed.map(exact),
            modified.map(exact),
        )?)
    }

    fn make_directory(&mut self, at: String, attributes: wit::Attributes) -> Result<()> {
        Ok(file::make_directory(
            &self.call,
            &path(&at),
            &attributes.into(),
        )?)
    }

    fn make_parents(&mut self, at: String, attributes: wit::Attributes) -> Result<Vec<String>> {
        let made = file::make_parents(&self.call, &path(&at), &attributes.into())?;
        Ok(made.iter().map(|folder| text(folder)).collect())
    }

    fn symlink(&mut self, at: String, target: String, attributes: wit::Attributes) -> Result<()> {
        Ok(file::symlink(
            &self.call,
            &path(&at),
            &path(&target),
            &attributes.into(),
        )?)
    }

    fn hardlink(&mut self, at: String, target: String) -> Result<()> {
        Ok(file::hardlink(&self.call, &path(&at), &path(&target))?)
    }

    fn rename(&mut self, from: String, to: String) -> Result<()> {
        Ok(file::rename(&self.call, &path(&from), &path(&to))?)
    }

    fn remove(&mut self, at: String) -> Result<()> {
        Ok(file::remove(&self.call, &path(&at))?)
    }

    fn remove_tree(&mut self, at: String) -> Result<()> {
        Ok(file::remove_tree(&self.call, &path(&at))?)
    }
}

impl Host {
    /// Keeps a turn until the call ends. One that reads a whole tree has long finished with its first file.
    pub(super) fn hold(&mut self, turn: Option<Turn>) {
        self.turns.extend(turn);
        if self.turns.len() > MAX_TURNS {
            self.turns.pop_front();
        }
    }

    fn describe(&self, found: &Metadata) -> wit::Metadata {
        let machine = self.call.machine();
        let seconds = |time: i64| time as f64 / NANOSECONDS;
        wit::Metadata {
            kind: found.kind.into(),
            mode: found.mode,
            uid: found.uid,
            gid: found.gid,
            user: machine.user(&found.uid.to_string()).map(|user| user.name),
            group: machine
                .group(&found.gid.to_string())
                .map(|group| group.name),
            size: found.size,
            device: found.device,
            inode: found.inode,
            links: found.links,
            accessed: seconds(found.accessed),
            modified: seconds(found.modified),
            changed: seconds(found.changed),
            target: found.target.as_deref().map(text),
        }
    }
}

same_variants!(Kind => wit::Kind: File, Directory, Symlink, Fifo, Socket, CharacterDevice, BlockDevice);
same_fields!(wit::Attributes => Attributes: mode, user, group);

macro_rules! same_acl {
    ($from:ty, $from_subject:ty => $to:ty, $to_subject:ty) => {
        impl From<$from> for $to {
            fn from(acl: $from) -> Self {
                type From = $from_subject;
                type To = $to_subject;
                let subject = |subject| match subject {
                    From::Owner => To::Owner,
                    From::User(uid) => To::User(uid),
                    From::OwningGroup => To::OwningGroup,
                    From::Group(gid) => To::Group(gid),
                    From::Mask => To::Mask,
                    From::Other => To::Other,
                };
                let [access, default] = [acl.access, acl.default].map(|entries| {
                    entries
                        .into_iter()
                        .map(|it| (subject(it.0), it.1))
                        .collect()
                });
                Self { access, default }
            }
        }
    };
}

same_acl!(Acl, AclSubject => wit::Acl, wit::AclSubject);
same_acl!(wit::Acl, wit::AclSubject => Acl, AclSubject);

impl From<wit::WriteOptions> for WriteOptions {
    fn from(
        wit::WriteOptions {
            attributes,
            follow,
            backup,
            check,
        }: wit::WriteOptions,
    ) -> Self {
        Self {
            attributes: attributes.into(),
            follow,
            backup,
            check,
        }
    }
}
