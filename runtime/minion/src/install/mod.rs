//! Installing and removing modules and libraries, for the command line and for states alike.
//!
//! A [`Store`] checks what it is offered and gives an [`Installation`], which changes nothing until it is
//! committed. A library is first gathered in a [`Parcel`].

mod edits;
mod grant_file;
mod libraries;
mod modules;
mod store;
mod trial;

pub use self::grant_file::text as grant_text;
pub use self::libraries::{Candidate, Parcel};
pub use self::store::{Installable, Installation, Installed, Store, Unsigned};
