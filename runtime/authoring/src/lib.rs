//! Making, testing, signing, publishing and installing modules: the work behind `saltern module`.
//!
//! A [`Project`] is a module's source in one [`Language`], and builds to a component, which a
//! [`SigningKey`] signs and [`oci`] carries to and from registries. A minion's [`Store`] installs it,
//! once the operator has seen its [`Permissions`].

#![expect(
    clippy::disallowed_methods,
    reason = "an author's project lies wherever they put it"
)]

mod describe;
mod files;
mod grant_file;
mod kit;
pub mod oci;
mod project;
mod python;
mod rust;
mod signing;
#[warn(
    clippy::disallowed_methods,
    reason = "installed modules are Saltern's own"
)]
mod store;
mod testing;

pub use describe::{Permissions, heading, release};
pub use project::{Language, Project};
pub use signing::{Password, SigningKey};
pub use store::{Installation, Installed, Store};
pub use testing::Verdict;
