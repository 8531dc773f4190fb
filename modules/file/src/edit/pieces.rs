//! Text for an edit that comes from sources.

use saltern_sdk::file::Text;
use saltern_sdk::sources::{self, Candidate, Template, Variables};
use saltern_sdk::{Args, Content, Needs, Result, ResultExt, bail, needs};

use crate::args::Word;

/// What [`Pieces`] needs.
pub const NEEDS: Needs = needs![source(
    "{source}",
    "{sources[]}",
    "{source_hash}",
    "{source_hashes[]}"
)];

/// Sources, all of which are used.
#[derive(Args)]
pub struct Pieces {
    /// A URL or path that has the text.
    source: Word,
    /// Its digest, or the URL of a file of checksums.
    source_hash: Word,
    /// Several of them.
    sources: Vec<String>,
    /// Their digests, in order.
    source_hashes: Vec<Word>,
    /// The engine that renders them.
    #[arg(default = "jinja")]
    template: Word,
    #[arg(flatten)]
    _variables: Variables,
}

impl Pieces {
    /// The text of each source, rendered for the file `path`.
    pub fn texts(&self, path: &str) -> Result<Vec<String>> {
        if self.source.get().is_some() && !self.sources.is_empty() {
            bail!("source and sources are mutually exclusive");
        }
        if self.source_hash.get().is_some() && !self.source_hashes.is_empty() {
            bail!("source_hash and source_hashes are mutually exclusive");
        }
        let single = self
            .source
            .get()
            .map(|url| Candidate::new(url, self.source_hash.get()));
        let hash = |at: usize| self.source_hashes.get(at).and_then(Word::get);
        let several = self
            .sources
            .iter()
            .enumerate()
            .map(|(at, url)| Candidate::new(url, hash(at)));
        let text = |source: Candidate| {
            let content = source
                .fetch(path)
                .and_then(|fetched| match self.template.get() {
                    Some(_) => sources::render(&Template::Source(source.url.into()), path),
                    None => Ok(fetched.content),
                });
            content.and_then(decode).context(format_args!(
                "Failed to load template file {}",
                source.shown()
            ))
        };
        single.into_iter().chain(several).map(text).collect()
    }
}

/// The text of a source.
fn decode(content: Content) -> Result<String> {
    let text = Text::decode(&content.to_bytes()?, None).ok_or("it is not text")?;
    Ok(text.as_str().to_owned())
}
