//! Files, folders and links. `wit/file.wit` has the contract.
//!
//! Every operation goes the same way: resolve the path by trusted links, check the resolved path, judge
//! the result, journal what undo needs, then act through the parent's descriptor without following.

mod acl;
mod append;
mod attributes;
pub mod backup;
mod check;
pub(crate) mod disk;
mod group;
mod guard;
mod hidden;
mod in_place;
mod judge;
mod kernel;
mod labels;
mod leftovers;
mod metadata;
pub(crate) mod mounting;
pub(crate) mod name;
mod notebook;
mod permit;
pub(crate) mod place;
mod protect;
mod read;
pub mod replace;
pub(crate) mod restored;
mod survey;
pub(crate) mod temporary;
mod tree;
mod walk;
mod watch;
mod write;
mod xattrs;

pub use acl::{Acl, AclEntries, AclSubject, get_acl, plan_acl, set_acl};
pub use append::{append, plan_append};
pub use attributes::{plan_attributes, set_attributes, set_times};
pub use group::{Writing, write_all};
pub use guard::check_own_change;
pub(crate) use guard::{Protected, check_shared};
pub(crate) use hidden::trace;
pub use judge::{Attributes, fit_mode, umask};
pub use kernel::{statvfs, write_sysfs};
pub(crate) use labels::Unlabelled;
pub(crate) use leftovers::Leftovers;
pub use metadata::{Kind, Metadata};
pub use name::{path_from_text, path_to_text};
pub(crate) use permit::{Permitted, Target};
pub use protect::protect;
pub use read::{list, open, open_key, resolve, stat};
pub use survey::{Look, Sightings, Survey};
pub use tree::{hardlink, make_directory, make_parents, remove, remove_tree, rename, symlink};
pub use watch::{Change, Interest, Watches, changes};
pub use write::{WriteOptions, is_within_bounds, plan_write, take_turn, write};
pub(crate) use xattrs::Xattrs;
