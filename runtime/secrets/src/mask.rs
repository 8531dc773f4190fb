//! Hiding secrets in a text.

use std::borrow::Cow;

use crate::{PrivateKeys, Secrets, Span, keys, urls};

/// What stands in place of a secret.
pub const MASK: &str = "<secret>";

impl Secrets {
    /// `text` without its secrets, its private keys and the credentials in its URLs.
    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        replaced(
            text,
            self.to_hide(text.as_bytes(), PrivateKeys::Masked),
            MASK,
        )
    }

    /// [`Self::mask`] for the journal and for denials. A `*` stands for a URL's credentials, so that a
    /// line of policy that is made from the text still matches the URL.
    pub fn mask_record(&self, text: &str) -> String {
        let text = self.mask(text);
        let credentials = urls::credentials(text.as_bytes());
        let spans = credentials.flat_map(|url| url.login.into_iter().chain(url.parameters));
        replaced(&text, spans.collect(), "*").into_owned()
    }

    pub(crate) fn to_hide(&self, text: &[u8], private_keys: PrivateKeys) -> Vec<Span> {
        let mut spans = self.0.read().find(text);
        spans.extend(urls::secrets(text));
        if private_keys == PrivateKeys::Masked {
            spans.extend(keys::armoured(text));
        }
        spans
    }
}

/// `text` with `mask` in the place of each span.
pub(crate) fn replaced<'a>(text: &'a str, spans: Vec<Span>, mask: &str) -> Cow<'a, str> {
    if spans.is_empty() {
        return Cow::Borrowed(text);
    }
    let (mut masked, mut at) = (String::new(), 0);
    for span in merged(spans) {
        masked.extend([
            &text[at..text.floor_char_boundary(span.start).max(at)],
            mask,
        ]);
        at = text.ceil_char_boundary(span.end);
    }
    Cow::Owned(masked + &text[at..])
}

/// The spans in order, with those that touch made one.
pub(crate) fn merged(mut spans: Vec<Span>) -> Vec<Span> {
    spans.sort_by_key(|span| span.start);
    spans.dedup_by(|next, kept| {
        let touches = next.start <= kept.end;
        if touches {
            kept.end = kept.end.max(next.end);
        }
        touches
    });
    spans
}
