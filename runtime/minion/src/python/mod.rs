//! Python: a tree's own `_modules`, `_states` and the rest, files for the `py` renderer, and libraries.
//!
//! One optional component holds the interpreter. Each operation on a file runs in an instance of that,
//! under the file's own grant, so the interpreter itself has no authority. What a file offers depends on
//! its `__virtual__`, and so files are found and loaded for each job.

mod beacons;
mod calls;
mod driver;
mod elsewhere;
mod failures;
mod file;
mod grains;
mod imports;
pub(crate) mod interpreter;
mod kind;
mod libraries;
mod module;
mod plugins;
mod render;
mod renderers;
mod report;
mod residents;
mod search;
mod template;

pub(crate) use self::beacons::Step;
pub(crate) use self::driver::Driver;
pub(crate) use self::file::PythonFile;
pub(crate) use self::grains::{Facts, JobGrains};
pub use self::interpreter::compile_interpreter;
pub(crate) use self::kind::Kind;
pub use self::libraries::PluginReport;
pub(crate) use self::module::Loading;
pub(crate) use self::render::{render, render_text};
pub use self::report::PythonReport;
pub(crate) use self::search::Files;
