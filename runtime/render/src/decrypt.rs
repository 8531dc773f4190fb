//! The `gpg` and `nacl` renderers, which decrypt the strings of what they are given.

use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use crypto_secretbox::aead::{Aead, KeyInit};
use crypto_secretbox::{Nonce, XSalsa20Poly1305};
use saltern_value::{Dict, Value};

use crate::error::{Error, ErrorKind, Result};
use crate::library::base64_decode;
use crate::{Context, Options};

const PGP_START: &str = "-----BEGIN PGP MESSAGE-----";
const PGP_END: &str = "-----END PGP MESSAGE-----";
const NONCE_SIZE: usize = 24;

#[derive(Clone, Copy)]
pub(crate) enum Cipher {
    Gpg,
    Nacl,
}

pub(crate) struct Decryptor<'a> {
    cipher: Cipher,
    options: &'a Options,
    context: &'a Context<'a>,
    file: &'a str,
}

impl<'a> Decryptor<'a> {
    pub fn new(
        cipher: Cipher,
        options: &'a Options,
        context: &'a Context<'a>,
        file: &'a str,
    ) -> Self {
        Self {
            cipher,
            options,
            context,
            file,
        }
    }

    /// The parsers bound the depth of `value`, and so this recursion.
    pub fn decrypt(&self, value: &Value) -> Result<Value> {
        match (value, self.cipher) {
            (Value::List(list), _) => list.iter().map(|item| self.decrypt(&item)).collect(),
            (Value::Dict(dict), _) => {
                let plain: Dict = dict.copy();
                for (key, item) in dict.iter() {
                    plain.insert(key, self.decrypt(&item)?);
                }
                Ok(plain.into())
            }
            (Value::Str(text), Cipher::Gpg) if text.contains(PGP_START) => self.gpg_text(text),
            (Value::Str(text), Cipher::Nacl)
                if let Some(sealed) = text
                    .trim_end_matches('\n')
                    .strip_prefix("NACL[")
                    .and_then(|rest| rest.strip_suffix(']')) =>
            {
                let plain = self.open_box(sealed)?;
                self.context.functions.decrypted(&plain);
                Ok(Value::text_or_bytes(&plain))
            }
            _ => Ok(value.clone()),
        }
    }

    fn failure(&self, reason: impl std::fmt::Display) -> Error {
        Error::new(
            ErrorKind::Decryption,
            format_args!("Could not decrypt a value in {}: {reason}", self.file),
        )
    }

    /// Replaces each PGP message in a string.
    fn gpg_text(&self, mut rest: &str) -> Result<Value> {
        let mut plain = Vec::new();
        while let Some(start) = rest.find(PGP_START)
            && let Some(length) = rest[start..].find(PGP_END)
        {
            let (before, message) = rest[..start + length + PGP_END.len()].split_at(start);
            rest = &rest[start + message.len()..];
            plain.extend(before.as_bytes());
            match self.gpg(&message.replace("\\n", "\n")) {
                Ok(secret) => {
                    self.context
                        .functions
                        .decrypted(without_final_newlines(&secret));
                    plain.extend(secret);
                }
                Err(error) if self.options.gpg_must_succeed => return Err(error),
                Err(error) => {
                    tracing::warn!("{error}");
                    plain.extend(message.as_bytes());
                }
            }
        }
        plain.extend(rest.as_bytes());
        Ok(Value::text_or_bytes(without_final_newlines(&plain)))
    }

    fn gpg(&self, message: &str) -> Result<Vec<u8>> {
        let home = &self.options.gpg_keydir;
        let mut command = Command::new("gpg");
        command
            .arg("--homedir")
            .arg(home)
            .args(["--batch", "--no-tty", "--quiet", "--decrypt"]);
        let output = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .and_then(|mut child| {
                let input = child.stdin.take();
                // gpg writes as it reads. If it stops reading early, its own message says why.
                std::thread::scope(|scope| {
                    scope.spawn(|| input.map(|mut input| input.write_all(message.as_bytes())));
                    child.wait_with_output()
                })
            });
        let output =
            output.map_err(|error| self.failure(format_args!("cannot run gpg: {error}")))?;
        // gpg also fails for a signature that it cannot check, having decrypted all the same.
        if output.stdout.is_empty() && !output.status.success() {
            let reason = String::from_utf8_lossy(&output.stderr);
            return Err(self.failure(format_args!(
                "{} (gpg_keydir is {})",
                reason.trim().replace('\n', "; "),
                home.display()
            )));
        }
        Ok(output.stdout)
    }

    fn nacl_key(&self) -> Result<[u8; 32]> {
        let setting = |name| {
            self.options
                .nacl
                .get(name)
                .filter(Value::is_true)
                .map(|value| value.to_string())
        };
        let path = setting("sk_file")
            .map_or_else(|| self.options.pki_dir.join("master/nacl"), PathBuf::from);
        let encoded =
            setting("sk").map_or_else(|| self.context.files.nacl_key(&path), |key| Ok(key.into()));
        let encoded = encoded.map_err(|cause| {
            Error::host(
                format_args!(
                    "Cannot read the nacl key {} for {}",
                    path.display(),
                    self.file
                ),
                cause,
            )
        })?;
        let key = base64_decode(&encoded).and_then(|key| key.try_into().ok());
        key.ok_or_else(|| self.failure("the key in nacl.config is not 32 bytes in base64"))
    }

    fn open_box(&self, encoded: &str) -> Result<Vec<u8>> {
        let key = self.nacl_key()?;
        let sealed = base64_decode(encoded.as_bytes())
            .ok_or_else(|| self.failure("NACL[...] does not hold base64"))?;
        let plain = if self
            .options
            .nacl
            .get("box_type")
            .is_some_and(|kind| kind == "secretbox")
        {
            let open = |(nonce, body): (&[u8; NONCE_SIZE], &[u8])| {
                XSalsa20Poly1305::new(&key.into())
                    .decrypt(&Nonce::from(*nonce), body)
                    .ok()
            };
            sealed.split_first_chunk().and_then(open)
        } else {
            crypto_box::SecretKey::from(key).unseal(&sealed).ok()
        };
        plain.ok_or_else(|| {
            self.failure("it is damaged, or was not made with the key and box_type in nacl.config")
        })
    }
}

fn without_final_newlines(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes
        .iter()
        .rposition(|&byte| byte != b'\n')
        .map_or(0, |last| last + 1)]
}
