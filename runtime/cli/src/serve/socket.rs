//! The daemon's socket, which anyone may connect to and only one daemon may hold.

use std::fs::{self, DirBuilder, File, Permissions};
use std::os::unix::fs::{DirBuilderExt, FileTypeExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use saltern_config::Config;
use tokio::net::UnixListener;

/// Where the socket is unless `--socket` says otherwise.
pub fn path(config: &Config) -> PathBuf {
    let root = config.get("root_dir").filter(|root| root.is_true());
    Path::new(&*root.map_or("/".into(), |root| root.to_str())).join("run/saltern/serve.sock")
}

/// A listening socket, which is removed when it is dropped.
pub struct Socket {
    pub listener: UnixListener,
    path: PathBuf,
    _lock: File,
}

impl Socket {
    /// Listens at `path`, in place of a socket that a killed daemon left.
    pub fn bind(path: &Path) -> Result<Self> {
        let bind = || {
            let folder = path.parent().context("it has no folder")?;
            // The folder of a bare name is empty, and means the working one.
            if !folder.as_os_str().is_empty() && !folder.try_exists()? {
                DirBuilder::new()
                    .recursive(true)
                    .mode(0o755)
                    .create(folder)?;
                // Whatever the umask, tenants must reach the socket.
                fs::set_permissions(folder, Permissions::from_mode(0o755))?;
            }
            let lock = File::options()
                .append(true)
                .create(true)
                .mode(0o600)
                .custom_flags(rustix::fs::OFlags::NOFOLLOW.bits() as i32)
                .open(path.with_added_extension("lock"))?;
            ensure!(lock.try_lock().is_ok(), "another daemon is there");
            if fs::symlink_metadata(path).is_ok_and(|found| found.file_type().is_socket()) {
                fs::remove_file(path)?;
            }
            let listener = UnixListener::bind(path)?;
            // The policy says who may ask for what.
            fs::set_permissions(path, Permissions::from_mode(0o666))?;
            Ok(Self {
                listener,
                path: path.to_owned(),
                _lock: lock,
            })
        };
        bind().with_context(|| format!("cannot listen at {}", path.display()))
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        // The next daemon removes it if this fails.
        let _ = fs::remove_file(&self.path);
    }
}
