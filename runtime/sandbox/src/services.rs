//! What the sandbox needs from the minion.

use std::path::PathBuf;
use std::time::Duration;

use saltern_machine::{Algorithm, Content};
use saltern_value::{Dict, Value};

pub use crate::bindings::wit::context::Call as Circumstances;
pub use crate::bindings::wit::fleet::Target;
pub use crate::bindings::wit::library::Entry as LibraryEntry;
pub use crate::bindings::wit::run::Requisite;
pub use crate::bindings::wit::sources::{Entry as SourceEntry, Kind as SourceKind, Template};
use crate::{CallError, Outcome};

type Result<T> = std::result::Result<T, CallError>;

/// The minion, as one call sees it. Each method is the WIT function of the same name, and checks
/// the call's grant as that says.
pub trait Services: Send + Sync {
    /// `context.current`.
    fn circumstances(&self) -> Circumstances;
    /// `context.grain`, `pillar` and `option`.
    fn look_up(&self, data: Data, key: &str) -> Result<Option<Value>>;

    /// `modules.execute`.
    fn execute(&self, function: &str, positional: Vec<Value>, named: Dict) -> Result<Value>;
    /// `modules.apply`.
    fn apply(&self, function: &str, named: Dict) -> Result<Outcome>;

    /// `sources.fetch`.
    fn fetch(&self, url: &str, expected: Option<&Checksum>) -> Result<Source>;
    /// `sources.list`.
    fn list(&self, url: &str) -> Result<Vec<SourceEntry>>;
    /// `sources.cache`.
    fn cache(&self, url: &str, expected: Option<&Checksum>) -> Result<PathBuf>;
    /// `sources.cached`.
    fn cached(&self, url: &str) -> Result<Option<PathBuf>>;
    /// `sources.open-cached`.
    fn open_cached(&self, url: &str) -> Result<Option<Content>>;
    /// `sources.evict`.
    fn evict(&self, url: &str) -> Result<()>;
    /// `sources.render`.
    fn render(&self, template: &Template, destination: &str) -> Result<Content>;
    /// `sources.render-text`.
    fn render_text(&self, text: &str, variables: Dict) -> Result<String>;

    /// `fleet.mine-get`.
    fn mine_get(&self, minions: &Target, name: &str) -> Result<Value>;
    /// `fleet.mine-send`.
    fn mine_send(&self, name: &str, value: Value) -> Result<()>;
    /// `fleet.publish`.
    fn publish(
        &self,
        minions: &Target,
        function: &str,
        arguments: Vec<Value>,
        timeout: Duration,
    ) -> Result<Dict>;
    /// `fleet.send-event`.
    fn send_event(&self, tag: &str, data: Value) -> Result<bool>;

    /// `run.get`.
    fn recall(&self, key: &str) -> Option<String>;
    /// `run.set`.
    fn remember(&self, key: &str, json: String) -> Result<()>;
    /// `run.accumulators`.
    fn accumulators(&self, file: &str) -> Dict;
    /// `run.accumulate`.
    fn accumulate(&self, file: &str, name: &str, item: Value) -> Result<()>;
    /// `run.requisites`.
    fn requisites(&self) -> Vec<Requisite>;
    /// `run.set-exit-code`.
    fn set_exit_code(&self, code: i32);

    /// What answers the interface `library`.
    fn libraries(&self) -> &dyn Libraries;
}

/// The installed libraries, as one call sees them. Each method is the WIT function of the same name.
pub trait Libraries {
    /// `library.entries`.
    fn entries(&self, folder: &str) -> Option<Vec<LibraryEntry>>;
    /// `library.read`.
    fn read(&self, file: &str) -> Result<Vec<u8>>;
    /// `library.bytecode`.
    fn bytecode(&self, file: &str) -> Result<Vec<u8>>;
    /// `library.candidates`.
    fn candidates(&self, kind: &str, function: &str) -> Vec<String>;
}

/// One of the minion's stores of data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Data {
    /// Facts about the machine.
    Grains,
    /// Data for this minion, secrets among them.
    Pillar,
    /// The minion's configuration.
    Options,
}

/// The digest that a source must have.
#[derive(Clone, Debug)]
pub struct Checksum {
    /// The hash function.
    pub algorithm: Algorithm,
    /// The digest, in hex.
    pub digest: String,
}

/// A fetched source.
pub struct Source {
    /// Its bytes.
    pub content: Content,
    /// Its permission bits, where it has any.
    pub mode: Option<u32>,
}
