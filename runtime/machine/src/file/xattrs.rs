//! Extended attributes, and the ACL among them.

use std::fs::File;
use std::io;

use rustix::fs::{self, OFlags, XattrFlags};
use rustix::io::Errno;
use serde::{Deserialize, Serialize};

use super::Kind;
use super::place::Place;

const ACL: &str = "system.posix_acl_access";

/// Attributes that vouch for the old bytes, and must not pass to new ones.
const BOUND_TO_CONTENT: [&str; 3] = ["security.capability", "security.ima", "security.evm"];

/// The most that Linux allows for one attribute, or for the list of their names.
const XATTR_MAX: usize = 64 << 10;

/// Extended attributes, by name.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Xattrs(Vec<(String, Vec<u8>)>);

impl Xattrs {
    /// Those of the file or folder at `place`.
    pub fn of(place: &Place) -> io::Result<Self> {
        if !matches!(place.kind(), Some(Kind::File | Kind::Directory)) {
            return Ok(Self::default());
        }
        let file = match place.open(OFlags::RDONLY) {
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                return Ok(Self::default());
            }
            file => file?,
        };
        if matches!(fs::flistxattr_query(&file), Ok(0) | Err(Errno::NOTSUP)) {
            return Ok(Self::default());
        }
        let (mut names, mut value) = (vec![0; XATTR_MAX], vec![0; XATTR_MAX]);
        let length = fs::flistxattr(&file, &mut names[..])?;
        let mut all = Vec::new();
        for name in names[..length]
            .split(|&byte| byte == 0)
            .flat_map(str::from_utf8)
            .filter(|name| !name.is_empty())
        {
            let length = fs::fgetxattr(&file, name, &mut value[..])?;
            all.push((name.to_owned(), value[..length].to_vec()));
        }
        Ok(Self(all))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has_acl(&self) -> bool {
        self.0.iter().any(|(name, _)| name == ACL)
    }

    /// Those that a file keeps when its bytes are replaced.
    pub fn for_new_content(mut self, keep_acl: bool) -> Self {
        self.0.retain(|(name, _)| {
            !BOUND_TO_CONTENT.contains(&name.as_str()) && (keep_acl || name != ACL)
        });
        self
    }

    /// Gives them to `file` in place of any ACL that it inherited.
    pub(super) fn apply(&self, file: &File, mode: u32) -> io::Result<()> {
        remove_acl(file)?;
        for (name, value) in &self.0 {
            let value = if name == ACL {
                acl_with_mode(value, mode)
            } else {
                value.clone()
            };
            match fs::fsetxattr(file, name.as_str(), &value, XattrFlags::empty()) {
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
