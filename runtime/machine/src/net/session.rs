//! What a handshake agreed on, and who the server said it was.

use std::fmt::Write;
use std::net::IpAddr;

use openssl::asn1::Asn1TimeRef;
use openssl::error::ErrorStack;
use openssl::ssl::SslRef;
use openssl::x509::{GeneralNameRef, X509NameRef, X509Ref};

/// A connection's TLS.
#[derive(Clone, Debug)]
pub struct Session {
    /// Such as `TLSv1.3`.
    pub version: String,
    /// The cipher's name, the version that brought it, and the bits of its key.
    pub cipher: (String, String, i32),
    /// The one that the server chose with ALPN.
    pub protocol: Option<String>,
    /// What the server sent, its own first.
    pub certificates: Vec<Certificate>,
}

/// A server's certificate.
#[derive(Clone, Debug)]
pub struct Certificate {
    /// All of it.
    pub der: Vec<u8>,
    /// Of X.509, such as 3.
    pub version: i32,
    /// In hexadecimal.
    pub serial: String,
    /// Each attribute's long name, and its value.
    pub subject: Vec<(String, String)>,
    /// The same.
    pub issuer: Vec<(String, String)>,
    /// As OpenSSL prints a time.
    pub not_before: String,
    /// The same.
    pub not_after: String,
    /// Each after its kind, such as `DNS`.
    pub alternative_names: Vec<(String, String)>,
}

impl Session {
    pub(super) fn of(ssl: &SslRef) -> Result<Self, ErrorStack> {
        let cipher = (ssl.current_cipher())
            .map(|it| (it.name().into(), it.version().into(), it.bits().secret));
        let sent = ssl.peer_cert_chain().into_iter().flatten();
        Ok(Self {
            version: ssl.version_str().into(),
            cipher: cipher.unwrap_or_default(),
            protocol: (ssl.selected_alpn_protocol()).map(|it| String::from_utf8_lossy(it).into()),
            certificates: sent.map(Certificate::of).collect::<Result<_, _>>()?,
        })
    }
}

impl Certificate {
    fn of(certificate: &X509Ref) -> Result<Self, ErrorStack> {
        let names = certificate.subject_alt_names();
        Ok(Self {
            der: certificate.to_der()?,
            version: certificate.version().saturating_add(1),
            serial: certificate
                .serial_number()
                .to_bn()?
                .to_hex_str()?
                .to_string(),
            subject: attributes(certificate.subject_name())?,
            issuer: attributes(certificate.issuer_name())?,
            not_before: time(certificate.not_before()),
            not_after: time(certificate.not_after()),
            alternative_names: names
                .iter()
                .flatten()
                .filter_map(alternative_name)
                .collect(),
        })
    }
}

/// Printing one that is malformed fails, at which `to_string` would panic.
fn time(time: &Asn1TimeRef) -> String {
    let mut text = String::new();
    let _ = write!(text, "{time}");
    text
}

fn attributes(name: &X509NameRef) -> Result<Vec<(String, String)>, ErrorStack> {
    let entries = name.entries();
    entries
        .map(|it| Ok((it.object().to_string(), it.data().to_string()?)))
        .collect()
}

fn alternative_name(name: &GeneralNameRef) -> Option<(String, String)> {
    if let Some(bytes) = name.ipaddress() {
        let address = <[u8; 4]>::try_from(bytes).map(IpAddr::from);
        let address = address.or_else(|_| <[u8; 16]>::try_from(bytes).map(IpAddr::from));
        return Some(("IP Address".into(), address.ok()?.to_string()));
    }
    let kinds = [
        ("DNS", name.dnsname()),
        ("URI", name.uri()),
        ("email", name.email()),
    ];
    (kinds.into_iter()).find_map(|(kind, text)| Some((kind.into(), text?.into())))
}
