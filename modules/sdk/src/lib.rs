//! Write Salt execution modules, state modules and beacons for Saltern.
//!
//! A plain function with typed parameters and a doc comment becomes a Salt function, and the
//! manifest is derived from it. The module can do what its functions say they need, for the
//! arguments of the call at hand, and nothing else.
//!
//! ```
//! use saltern_sdk::{Outcome, Result, context, file, module, state};
//!
//! module! {
//!     /// The message of the day.
//!     name = "motd",
//!     functions = [present],
//! }
//!
//! /// Keeps a message in place.
//! #[state(needs(write("/etc/motd.d/{name}")))]
//! fn present(
//!     /// The file's name.
//!     name: String,
//!     /// The message.
//!     #[arg(default = "Welcome")]
//!     text: String,
//! ) -> Result<Outcome> {
//!     let path = format!("/etc/motd.d/{name}");
//!     if file::read_text(&path)?.as_ref() == Some(&text) {
//!         return Ok(Outcome::succeeded("The message is in place"));
//!     }
//!     if context::is_test() {
//!         return Ok(Outcome::pending("The message would be set").change("text", text));
//!     }
//!     file::write_bytes(&path, &text)?;
//!     Ok(Outcome::succeeded("The message is set").change("text", text))
//! }
//! ```

extern crate self as saltern_sdk;

pub mod accounts;
#[cfg(any(target_arch = "wasm32", test))]
mod arena;
mod args;
pub mod content;
pub mod context;
mod data;
mod dispatch;
mod error;
pub mod file;
pub mod fleet;
pub mod kmod;
pub mod log;
mod manifest;
mod mode;
pub mod modules;
pub mod mount;
pub mod net;
mod outcome;
pub mod path;
pub mod pkg;
pub mod power;
pub mod process;
pub mod random;
pub mod regex;
pub mod replace;
pub mod run;
pub mod service;
pub mod signal;
pub mod sources;
pub mod x509;

#[allow(missing_docs, clippy::all)]
mod wit {
    wit_bindgen::generate!({ path: "../../wit", world: "module", pub_export_macro: true });
}

use wit::saltern::host;

pub use args::{Arg, Args, Entries, Serde, Unsupported};
pub use content::Content;
pub use data::{Bytes, Map, ValueExt};
pub use error::{Error, Result, ResultExt};
pub use host::clock;
pub use manifest::Needs;
pub use mode::Mode;
pub use outcome::{Outcome, Status};
pub use saltern_sdk_macros::{Args, beacon, function, module, needs, state};
pub use serde_json::{Value, json};
pub use {serde, serde_json};

/// What the macros' output refers to. Not part of the API.
#[doc(hidden)]
pub mod __private {
    pub use crate::args::{take, take_or};
    pub use crate::data::to_json;
    pub use crate::dispatch::{Entry, Exports, Route, to_events};
    pub use crate::manifest::{Function, Module, Piece};

    pub mod bindings {
        pub use crate::wit::*;
    }
}
