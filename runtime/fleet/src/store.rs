//! Where the daemon keeps its own files.

use saltern_config::Config;
use saltern_store::Folder;

/// It lies in the part of the cache that no module may write.
pub(crate) fn folder(config: &Config) -> Folder {
    Folder::ambient(config.cachedir()).part("saltern/fleet")
}
