//! `wit/sources.wit`.

use saltern_machine::Content;
use wasmtime::component::Resource;

use super::{Host, Result};
use crate::Checksum;
use crate::bindings::wit::sources;

impl From<sources::Checksum> for Checksum {
    fn from(checksum: sources::Checksum) -> Self {
        Self {
            algorithm: checksum.algorithm.into(),
            digest: checksum.digest.to_ascii_lowercase(),
        }
    }
}

impl sources::Host for Host {
    fn fetch(
        &mut self,
        url: String,
        expected: Option<sources::Checksum>,
    ) -> Result<sources::Source> {
        let source = self
            .services
            .fetch(&url, expected.map(Into::into).as_ref())?;
        Ok(sources::Source {
            content: self.hand_over(source.content.with_url(url))?,
            mode: source.mode,
        })
    }

    fn list(&mut self, url: String) -> Result<Vec<sources::Entry>> {
        Ok(self.services.list(&url)?)
    }

    fn cache(&mut self, url: String, expected: Option<sources::Checksum>) -> Result<String> {
        let path = self
            .services
            .cache(&url, expected.map(Into::into).as_ref())?;
        Ok(path.to_string_lossy().into())
    }

    fn cached(&mut self, url: String) -> Result<Option<String>> {
        Ok(self
            .services
            .cached(&url)?
            .map(|path| path.to_string_lossy().into()))
    }

    fn open_cached(&mut self, url: String) -> Result<Option<Resource<Content>>> {
        let content = self.services.open_cached(&url)?;
        content.map(|content| self.hand_over(content)).transpose()
    }

    fn evict(&mut self, url: String) -> Result<()> {
        Ok(self.services.evict(&url)?)
    }

    fn render(
        &mut self,
        template: sources::Template,
        destination: String,
    ) -> Result<Resource<Content>> {
        let content = self.services.render(&template, &destination)?;
        self.hand_over(match template {
            sources::Template::Source(url) => content.with_url(url),
            _ => content,
        })
    }

    fn render_text(&mut self, text: String, variables: String) -> Result<String> {
        Ok(self
            .services
            .render_text(&text, self.decode_map(&variables)?)?)
    }
}
