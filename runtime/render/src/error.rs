//! Errors that say where they happened, and how the rendering got there.

use std::fmt::{self, Display, Formatter};

use crate::HostError;
use crate::source::Text;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Returns an [`ErrorKind::Evaluation`] error, with a message formatted as by `format!`.
macro_rules! bail {
    ($($message:tt)*) => {
        return Err($crate::Error::evaluation(format!($($message)*)))
    };
}
pub(crate) use bail;

/// What went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A template is not valid Jinja, or not text.
    Syntax,
    /// A template used a name, key or attribute that has no value.
    Undefined,
    /// An operator, filter or method refused its operands, or the template called `raise`.
    Evaluation,
    /// A template to import or include doesn't exist.
    NotFound,
    /// [`Files`](crate::Files) or [`Functions`](crate::Functions) failed: see `source()`.
    Host,
    /// Text is not valid YAML or JSON.
    Data,
    /// A pipeline, an option or the name of a filter or a test asks for something that we don't have.
    Unsupported,
    /// `gpg` or `nacl` could not decrypt.
    Decryption,
    /// One of the [`Limits`](crate::Limits) was passed.
    Limit,
}

/// A position in a template, or in what one rendered.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// The name of the file.
    pub file: String,
    /// The line, from 1.
    pub line: usize,
    /// The column in characters, from 1.
    pub column: usize,
    /// The text of the line, unless it is secret.
    pub text: Option<String>,
    pub(crate) role: String,
}

/// A failed rendering. It displays as a message, followed by each of its places with their text.
#[derive(Debug)]
pub struct Error(Box<Details>);

#[derive(Debug)]
struct Details {
    kind: ErrorKind,
    message: String,
    places: Vec<Place>,
    /// What the template was doing when the host failed it, and the host's error.
    cause: Option<(String, HostError)>,
    /// Set while the error waits for a place: the words that will introduce it.
    next_role: Option<&'static str>,
}

impl Error {
    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The message, without the places.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Where it happened, then each call and import that led there.
    pub fn places(&self) -> &[Place] {
        &self.0.places
    }

    /// As it displays, but for the text of its `source()`.
    pub fn without_cause(&self) -> impl Display {
        let doing = self.0.cause.as_ref().map(|(doing, _)| doing.as_str());
        fmt::from_fn(move |out| {
            out.write_str(doing.unwrap_or(self.message()))?;
            self.write_places(out)
        })
    }

    pub(crate) fn new(kind: ErrorKind, message: impl Display) -> Self {
        let (message, places) = (message.to_string(), Vec::new());
        Self(Box::new(Details {
            kind,
            message,
            places,
            cause: None,
            next_role: Some("at"),
        }))
    }

    pub(crate) fn evaluation(message: impl Display) -> Self {
        Self::new(
            ErrorKind::Evaluation,
            format_args!("Jinja error: {message}"),
        )
    }

    pub(crate) fn syntax(message: impl Display) -> Self {
        Self::new(
            ErrorKind::Syntax,
            format_args!("Jinja syntax error: {message}"),
        )
    }

    pub(crate) fn limit(name: &str, limit: impl Display, hint: &str) -> Self {
        let message = format_args!("The template passed the {name} limit of {limit}: {hint}");
        Self::new(ErrorKind::Limit, message)
    }

    pub(crate) fn host(doing: impl Display, cause: HostError) -> Self {
        let mut error = Self::new(ErrorKind::Host, format_args!("{doing}: {cause}"));
        error.0.cause = Some((doing.to_string(), cause));
        error
    }

    /// Places the error, unless something nearer to its cause already has.
    pub(crate) fn at(self, text: &Text, offset: usize) -> Self {
        self.at_place(|| text.place(offset))
    }

    pub(crate) fn at_place(mut self, place: impl FnOnce() -> Place) -> Self {
        if let Some(role) = self.0.next_role.take() {
            self.add_place(role, place());
        }
        self
    }

    pub(crate) fn add_place(&mut self, role: impl Into<String>, place: Place) {
        let place = Place {
            role: role.into(),
            ..place
        };
        self.0.next_role = None;
        // Runaway recursion passes the same few places again and again.
        if !self.0.places.contains(&place) {
            self.0.places.push(place);
        }
    }

    /// Quotes no line that the `host` takes for a secret.
    pub(crate) fn without_secrets(mut self, host: &dyn crate::Functions) -> Self {
        for place in &mut self.0.places {
            place.text.take_if(|line| host.is_secret(line));
        }
        self
    }

    /// For a template that has been decrypted.
    pub(crate) fn without_text(mut self) -> Self {
        self.0.places.iter_mut().for_each(|place| place.text = None);
        self
    }

    /// Asks for one more place, as the error leaves a macro or a file.
    pub(crate) fn via(mut self, role: &'static str) -> Self {
        self.0.next_role.get_or_insert(role);
        self
    }
}

/// How many characters of a line are shown on each side of an error.
const NEAR: usize = 200;

impl Display for Error {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        out.write_str(self.message())?;
        self.write_places(out)
    }
}

impl Error {
    fn write_places(&self, out: &mut Formatter<'_>) -> fmt::Result {
        for Place {
            file,
            line,
            column,
            text,
            role,
        } in self.places()
        {
            write!(out, "\n  {role} {file}:{line}:{column}")?;
            if let Some(text) = text {
                // A generated line can be megabytes long, so only the part near the column is shown.
                let skipped = column.saturating_sub(NEAR);
                let shown: String = text.chars().skip(skipped).take(2 * NEAR).collect();
                let shown = shown.replace(char::is_control, " ");
                let indent = " ".repeat(column - 1 - skipped);
                write!(out, "\n    | {}\n    | {indent}^", shown.trim_end())?;
            }
        }
        Ok(())
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.cause.as_ref().map(|(_, cause)| &**cause as _)
    }
}

/// A hint at the candidate nearest to a misspelt name, or nothing.
pub(crate) fn suggest<S: AsRef<str>>(name: &str, candidates: impl Iterator<Item = S>) -> String {
    saltern_pattern::nearest(name, candidates, 1..=(name.len() / 3).min(2))
        .map(|meant| format!(". Did you mean '{}'?", meant.as_ref()))
        .unwrap_or_default()
}
