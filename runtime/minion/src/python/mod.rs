//! A tree's own Python: `_modules`, `_states`, `_grains`, `_utils`, and files for the `py` renderer.
//!
//! One optional component holds the interpreter. Each operation on a file hands its source to a fresh
//! instance of that, under the file's own grant, so the interpreter itself has no authority. What a
//! file offers depends on its `__virtual__`, and so files are found and loaded for each job.

mod calls;
mod failures;
mod file;
mod grains;
mod imports;
pub(crate) mod interpreter;
mod module;
mod render;
mod report;
mod search;
mod template;

pub(crate) use self::file::{Kind, PythonFile};
pub use self::interpreter::compile_interpreter;
pub(crate) use self::module::Loading;
pub(crate) use self::render::{render, render_text};
pub use self::report::PythonReport;
pub(crate) use self::search::Files;
