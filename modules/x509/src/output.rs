//! Where an execution function's product goes: into its return value, or into a file.

use saltern_sdk::file::{self, Attributes, WriteOptions};
use saltern_sdk::{Args, Bytes, Content, Result, Value, json};

use crate::destination::Payload;
use crate::fields::Encoding;
use crate::objects::Object;
use crate::pem;

#[derive(Args)]
pub struct Output {
    /// Write it to this file, instead of returning it.
    pub path: Option<String>,
    /// Return bytes, instead of text or base64.
    raw: bool,
}

impl Output {
    /// Returns or writes `payload`, which a message calls `what`.
    pub fn deliver(&self, what: &str, payload: &Payload) -> Result<Value> {
        let Some(path) = &self.path else {
            return returned(payload, self.raw);
        };
        if payload.is_text {
            return write_pem(path, &payload.content).map(Value::from);
        }
        file::write(path, &payload.content, &WriteOptions::default())?;
        Ok(format!("{what} written to {path}").into())
    }
}

/// `payload` as a return value.
pub fn returned(payload: &Payload, raw: bool) -> Result<Value> {
    let bytes = payload.content.to_bytes()?;
    Ok(match (raw, payload.is_text) {
        (true, _) => json!(Bytes(bytes)),
        (false, true) => String::from_utf8_lossy(&bytes).into(),
        (false, false) => pem::to_base64(&bytes).into(),
    })
}

/// Writes PEM as Salt's functions do: a new file is for its owner alone.
pub fn write_pem(path: &str, content: &Content) -> Result<String> {
    let mode = (!file::exists(path)?).then_some(0o600);
    file::write(
        path,
        content,
        &WriteOptions {
            attributes: Attributes {
                mode,
                ..Attributes::UNCHANGED
            },
            ..WriteOptions::default()
        },
    )?;
    Ok(format!("PEM written to {path}"))
}

/// A request or a revocation list as a file's contents.
pub fn encode<T: Object>(der: &[u8], encoding: Encoding) -> Result<Payload> {
    match encoding {
        Encoding::Pem => Payload::text(&pem::encode(T::LABEL, der)),
        Encoding::Der => Payload::binary(der),
    }
}
