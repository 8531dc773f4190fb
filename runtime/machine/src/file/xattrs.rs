//! Extended attributes, and the ACL among them.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::fs::{self, OFlags, XattrFlags};
use rustix::io::Errno;
use serde::{Deserialize, Serialize};

use super::place::Place;
use super::{Kind, path_from_text, path_to_text};

pub(super) const ACL: &str = "system.posix_acl_access";
pub(super) const DEFAULT_ACL: &str = "system.posix_acl_default";
const CAPABILITIES: &str = "security.capability";

/// Attributes that vouch for the old bytes, and must not pass to new ones.
const BOUND_TO_CONTENT: [&str; 3] = [CAPABILITIES, "security.ima", "security.evm"];

/// The most that Linux allows for one attribute, or for the list of their names.
pub(super) const XATTR_MAX: usize = 64 << 10;

/// Extended attributes, by name.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Xattrs(Vec<(String, Vec<u8>)>);

impl Xattrs {
    /// Those of the file, folder or link at `place`.
    pub fn of(place: &Place) -> io::Result<Self> {
        match place.kind() {
            Some(Kind::File | Kind::Directory) => match place.open(OFlags::RDONLY) {
                Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                    Ok(Self::default())
                }
                file => Self::of_file(&file?),
            },
            Some(Kind::Symlink) => {
                // A link cannot be opened.
                let folder = format!("/proc/self/fd/{}", place.folder()?.as_raw_fd());
                let path = Path::new(&folder).join(place.name());
                let found = Self::read(
                    |names| fs::llistxattr(&path, names),
                    |name, value| fs::lgetxattr(&path, name, value),
                );
                Ok(found.unwrap_or_default())
            }
            _ => Ok(Self::default()),
        }
    }

    pub fn of_file(file: &File) -> io::Result<Self> {
        Self::read(
            |names| fs::flistxattr(file, names),
            |name, value| fs::fgetxattr(file, name, value),
        )
    }

    fn read(
        list: impl Fn(&mut [u8]) -> Result<usize, Errno>,
        get: impl Fn(&Path, &mut [u8]) -> Result<usize, Errno>,
    ) -> io::Result<Self> {
        let mut names = vec![0; 256];
        let length = match list(&mut names) {
            Ok(0) | Err(Errno::NOTSUP) => return Ok(Self::default()),
            Err(Errno::RANGE) => {
                names.resize(XATTR_MAX, 0);
                list(&mut names)?
            }
            length => length?,
        };
        let (mut all, mut value) = (Vec::new(), vec![0; XATTR_MAX]);
        let names = names[..length].split(|&byte| byte == 0);
        for name in names.filter(|name| !name.is_empty()) {
            let name = Path::new(OsStr::from_bytes(name));
            let length = get(name, &mut value)?;
            all.push((path_to_text(name), value[..length].to_vec()));
        }
        Ok(Self(all))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has_acl(&self) -> bool {
        self.0.iter().any(|(name, _)| name == ACL)
    }

    pub fn has_capabilities(&self) -> bool {
        self.get(CAPABILITIES).is_some()
    }

    fn get(&self, wanted: &str) -> Option<&[u8]> {
        let found = self.0.iter().find(|(name, _)| name == wanted);
        found.map(|(_, value)| &value[..])
    }

    /// The names of those that `now` has and these lack, less the labels that the kernel gives.
    fn added<'a>(&'a self, now: &'a Self) -> impl Iterator<Item = &'a String> {
        let is_label = |name: &str| name.starts_with("security.") && name != CAPABILITIES;
        let names = now.0.iter().map(|(name, _)| name);
        names.filter(move |name| self.get(name).is_none() && !is_label(name))
    }

    /// Each way in which `now` differs from them, in words.
    pub fn differences(&self, now: &Self) -> Vec<String> {
        // The kernel computes that one from the inode's number.
        let own = self.0.iter().filter(|(name, _)| name != "security.evm");
        let changed = own.filter(|(name, value)| now.get(name) != Some(&value[..]));
        let words = |name: &String| match name.as_str() {
            ACL => "its ACL".to_owned(),
            DEFAULT_ACL => "its default ACL".to_owned(),
            CAPABILITIES => "its capabilities".to_owned(),
            name => format!("its attribute {name}"),
        };
        let names = changed.map(|(name, _)| name).chain(self.added(now));
        names.map(words).collect()
    }

    /// Gives them to `file` in place of all that it has.
    pub fn restore(&self, file: &File, mode: u32) -> io::Result<()> {
        for name in self.added(&Self::of_file(file)?) {
            match fs::fremovexattr(file, path_from_text(name)) {
                Err(Errno::PERM | Errno::ACCESS | Errno::NOTSUP | Errno::INVAL) => {}
                result => result?,
            }
        }
        self.apply(file, mode)
    }

    /// Those whose names begin otherwise.
    pub fn without(mut self, prefix: &str) -> Self {
        self.0.retain(|(name, _)| !name.starts_with(prefix));
        self
    }

    /// Those that a file keeps when its bytes are replaced.
    pub fn for_new_content(mut self, keep_acl: bool) -> Self {
        self.0.retain(|(name, _)| {
            !BOUND_TO_CONTENT.contains(&name.as_str()) && (keep_acl || name != ACL)
        });
        self
    }

    /// Gives them to `file` in place of any ACL that it inherited.
    pub fn apply(&self, file: &File, mode: u32) -> io::Result<()> {
        remove_acl(file)?;
        for (name, value) in &self.0 {
            let value = if name == ACL {
                acl_with_mode(value, mode)
            } else {
                value.clone()
            };
            match fs::fsetxattr(file, path_from_text(name), &value, XattrFlags::empty()) {
                // A label that only root may set does not stop a user from replacing their own file.
                Err(Errno::PERM | Errno::ACCESS | Errno::NOTSUP) if name != ACL => {}
                result => result?,
            }
        }
        Ok(())
    }
}

pub(super) fn remove_acl(file: &File) -> io::Result<()> {
    match fs::fremovexattr(file, ACL) {
        Err(Errno::NODATA | Errno::NOTSUP) => Ok(()),
        result => Ok(result?),
    }
}

/// Setting an ACL sets the mode too, so its entries for the owner, the mask and others get the new one.
fn acl_with_mode(acl: &[u8], mode: u32) -> Vec<u8> {
    let mut acl = acl.to_vec();
    for entry in acl.get_mut(4..).unwrap_or_default().chunks_exact_mut(8) {
        let shift = match entry[0] {
            0x01 => 6,
            0x10 => 3,
            0x20 => 0,
            _ => continue,
        };
        entry[2] = (mode >> shift & 7) as u8;
    }
    acl
}
