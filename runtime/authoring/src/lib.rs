//! Making, testing, signing and publishing modules: the work behind `saltern module`.
//!
//! A [`Project`] is a module's source in one [`Language`], and builds to a component, which a
//! [`SigningKey`] signs and [`oci`] carries to and from registries. An operator reads its [`Permissions`]
//! before installing it.

#![expect(
    clippy::disallowed_methods,
    reason = "an author's project lies wherever they put it"
)]

mod describe;
mod files;
mod kit;
pub mod oci;
mod project;
mod python;
mod rust;
mod signing;
mod testing;

pub use describe::{Permissions, heading, one_line, release};
pub use project::{Language, Project};
pub use signing::{Password, SigningKey};
pub use testing::Verdict;
