//! Making, testing, signing, publishing and installing modules: the work behind `saltern module`.
//!
//! A [`Project`] is a module's source in one [`Language`], and builds to a component.

mod files;
mod kit;
mod project;
mod python;
mod rust;

pub use project::{Language, Project};
