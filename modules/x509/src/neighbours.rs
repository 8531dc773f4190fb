//! What shares a PEM file with the thing that a state keeps there, as a key and DH parameters share
//! HAProxy's with a certificate. It stays when that thing is replaced.

use saltern_sdk::content::Builder;
use saltern_sdk::x509::{self, PublicParts};
use saltern_sdk::{Content, Result, file};

use crate::pem;

/// The entries that are not the state's own.
#[derive(Default)]
pub struct Neighbours {
    keys: Option<Content>,
    public: String,
}

impl Neighbours {
    /// Those in the file at `path`, whose labels do not end in one of the `own` ones.
    pub fn of(path: &str, own: &[&str]) -> Result<Self> {
        let content = file::open(path)?;
        let is_other = |label: &str| !own.iter().any(|own| label.ends_with(own));
        let Ok(PublicParts::Plain(rest)) = x509::without_keys(&content, None)? else {
            return Ok(Self::default());
        };
        let keys = is_other(pem::PRIVATE_KEY).then(|| x509::keys_in(&content));
        let public = pem::blocks(&rest)
            .into_iter()
            .filter(|block| is_other(&block.label));
        Ok(Self {
            keys: keys.transpose()?.filter(|keys| keys.size() > 0),
            public: public.map(|block| block.text()).collect(),
        })
    }

    pub fn have_keys(&self) -> bool {
        self.keys.is_some()
    }

    /// A file of the keys, then `own`, then the other entries.
    pub fn around(&self, own: Content) -> Result<Content> {
        if self.keys.is_none() && self.public.is_empty() {
            return Ok(own);
        }
        let whole = Builder::new();
        self.keys
            .iter()
            .chain([&own])
            .try_for_each(|part| whole.append(part))?;
        whole.write(self.public.as_bytes())?;
        Builder::finish(whole)
    }
}
