//! The two mounts that take a call no further than its `write` list: a tmpfs, and a bind mount.

use std::io;
use std::os::fd::AsFd;
use std::path::PathBuf;

use rustix::fs::OFlags;
use saltern_policy::{Capability, Reason, Request};

use super::{Spec, room, syscalls, table};
use crate::file::place::Place;
use crate::file::{Attributes, mounting};
use crate::{Call, Result};

/// What a [`Spec`] asks for, if that is plain.
pub(super) struct Wish {
    /// The folder to bind, or else it is a tmpfs.
    folder: Option<PathBuf>,
    flags: u64,
    settings: Vec<(String, String)>,
    top: Attributes,
}

/// A [`Wish`] that the policy permits.
pub(super) struct Plain {
    folder: Option<Place>,
    flags: u64,
    settings: Vec<(String, String)>,
}

impl Wish {
    /// The error is the rule that `spec` breaks.
    pub fn of(spec: &Spec) -> Result<Self, String> {
        let is_bind = spec.has("bind");
        let is_plain = is_bind || spec.fstype.as_deref() == Some("tmpfs");
        let Some(source) = spec.source.as_ref().filter(|_| is_plain) else {
            return Err("only a tmpfs or a bind mount stays within a write list".into());
        };
        let mut wish = Self {
            folder: is_bind.then(|| source.into()),
            flags: syscalls::NOSUID | syscalls::NODEV,
            settings: vec![("source".into(), source.clone())],
            top: Attributes::default(),
        };
        for option in &spec.options {
            let (name, value) = option.split_once('=').unwrap_or((option, ""));
            let text = value.to_owned();
            match (name, is_bind, u32::from_str_radix(value, 8)) {
                ("defaults" | "bind" | "rw" | "nosuid" | "nodev" | "relatime", ..) => {}
                ("auto" | "noauto" | "nofail", ..) => {}
                ("ro", ..) => wish.flags |= syscalls::RDONLY,
                ("noexec", ..) => wish.flags |= syscalls::NOEXEC,
                ("noatime", false, _) => wish.flags |= syscalls::NOATIME,
                ("size" | "nr_inodes", false, _) => wish.settings.push((name.into(), text)),
                ("mode", false, Ok(mode)) => wish.top.mode = Some(mode),
                ("uid", false, _) => wish.top.user = Some(text),
                ("gid", false, _) => wish.top.group = Some(text),
                _ => return Err(format!("the option {name} could reach past a write list")),
            }
        }
        Ok(wish)
    }

    pub fn permit(mut self, call: &Call, point: &Place) -> Result<Plain> {
        mounting::check_whole(call, point, self.folder.is_some())?;
        let folder = self.folder.map(|it| mounting::whole(call, &it, true));
        let folder = folder.transpose()?;
        if let Some(folder) = &folder {
            let is_below =
                |it: &table::Entry| it.point != folder.path && it.point.starts_with(&folder.path);
            if table::mounts()?.iter().any(is_below) {
                let request = Request::path(Capability::Mount, &folder.path);
                let rule = "a bind mount would show what the mounts in that folder hide";
                call.enforce(Err(call.grant().deny(&request, Reason::Bounds, rule)))?;
            }
        } else {
            room::fit(call, &point.path, &mut self.settings)?;
            let top = mounting::judge_top(call, point, &self.top)?;
            self.settings.extend([
                ("mode".into(), format!("{:o}", top.mode)),
                ("uid".into(), top.uid.to_string()),
                ("gid".into(), top.gid.to_string()),
            ]);
        }
        Ok(Plain {
            folder,
            flags: self.flags,
            settings: self.settings,
        })
    }
}

impl Plain {
    /// Works on descriptors, so that no link that is swapped in leads elsewhere. The mount has its flags
    /// before anyone can see it.
    pub fn attach(&self, point: &Place) -> io::Result<()> {
        let open = |place: &Place| place.open(OFlags::PATH | OFlags::DIRECTORY);
        let mount = match &self.folder {
            Some(folder) => syscalls::bind(open(folder)?.as_fd(), self.flags)?,
            None => syscalls::tmpfs(&self.settings, self.flags)?,
        };
        syscalls::attach(mount.as_fd(), open(point)?.as_fd())
    }
}
