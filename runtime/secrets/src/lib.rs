//! Which values are secret, where they stand in a text, and how to hide them.
//!
//! A job has one [`Secrets`]. It learns them from the pillar and from what the host decrypts, finds
//! them in the files that are written, and masks them in all that leaves the job. Private keys need
//! no learning: [`keys`] knows them by their form.
//!
//! ```
//! use saltern_secrets::Secrets;
//! use saltern_value::dict;
//!
//! let secrets = Secrets::default();
//! secrets.learn(&dict! { "host" => "localhost", "password" => "plum@Orchard-4471" });
//! assert!(secrets.found_in(b"dsn = postgres://app:plum%40Orchard-4471@localhost"));
//! assert!(!secrets.found_in(b"127.0.0.1 localhost"));
//! assert_eq!(secrets.mask("dump -pplum@Orchard-4471"), "dump -p<secret>");
//! ```
//!
//! This catches mistakes. It does not stop a module that is given a secret and means to hide it.

mod assignments;
mod forms;
mod kept;
pub mod keys;
mod known;
mod live;
mod mask;
mod names;
mod pillar;
mod results;
mod search;
mod shapes;
mod urls;

use std::fmt;
use std::ops::Range;

use parking_lot::RwLock;

pub use assignments::{credentials_in_line, may_give_credential};
use known::{Evidence, Known};
pub use live::mask_log;
pub use mask::MASK;
pub use results::PrivateKeys;
pub use urls::without_login;

/// Where something stands in a text.
type Span = Range<usize>;

/// One job's secrets. More may be added while it runs.
#[derive(Default)]
pub struct Secrets(RwLock<Known>);

impl Secrets {
    /// Adds a value that was stored encrypted.
    pub fn add(&self, decrypted: &[u8]) {
        self.0.write().add(decrypted, Evidence::Likely);
    }

    /// Adds what [`Self::spans`] has found in an earlier job.
    pub fn relearn(&self, secret: &[u8]) {
        self.0.write().add(secret, Evidence::Listed);
    }

    /// Whether `bytes`, which are a file or a line of one, hold a secret.
    pub fn found_in(&self, bytes: &[u8]) -> bool {
        let known = self.0.read();
        known.contains(bytes.trim_ascii()) || !known.find(bytes).is_empty()
    }

    /// A number that changes with the secrets, and is too short to tell them.
    pub fn fingerprint(&self) -> u32 {
        self.0.read().fingerprint()
    }

    /// Whether it has each secret of `other`.
    pub fn includes(&self, other: &Self) -> bool {
        self.0.read().includes(&other.0.read())
    }

    /// How far the pieces of a file must overlap for [`Self::found_in`] to miss nothing. It is 0
    /// where there is nothing to find.
    pub fn overlap(&self) -> usize {
        self.0.read().overlap()
    }

    /// Where a file's secrets and private keys are, in order and without overlap.
    pub fn spans(&self, file: &[u8]) -> Vec<Span> {
        let known = self.0.read();
        let whole = known.contains(file.trim_ascii()).then_some(0..file.len());
        let found = known.find(file).into_iter().chain(keys::armoured(file));
        mask::merged(found.chain(whole).collect())
    }
}

impl fmt::Debug for Secrets {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("Secrets")
    }
}
