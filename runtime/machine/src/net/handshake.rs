//! What a connection asks of a server as TLS begins.

use std::io;
use std::net::IpAddr;

use openssl::ssl::{
    Ssl, SslContextBuilder, SslMethod, SslMode, SslOptions, SslVerifyMode, SslVersion,
};
use openssl::x509::verify::{X509CheckFlags, X509VerifyFlags, X509VerifyParamRef};

use super::{Network, Tls};

const USUAL_CIPHERS: &str = "DEFAULT:!MD5:!3DES:!DES:!RC4:!IDEA:!SEED:!aDSS:!SRP:!PSK";

/// What no list of ciphers may bring in: those that do not encrypt, and those without a certificate.
const BANNED_CIPHERS: &str = "!eNULL:!aNULL";

/// How to begin TLS.
#[derive(Clone, Debug)]
pub struct Handshake {
    /// The name to ask the server for, and to check.
    pub server_name: Option<String>,
    /// What its certificate is held to, besides leading to a trusted authority. `None` takes any.
    pub checks: Option<Checks>,
    /// Whether the minion's authorities are trusted, beside those that are given.
    pub trusts_minions: bool,
    /// The oldest version to speak.
    pub oldest: Version,
    /// The newest.
    pub newest: Version,
    /// The ciphers for TLS 1.2 and older, in OpenSSL's form.
    pub ciphers: Option<String>,
    /// The protocols to offer with ALPN.
    pub protocols: Vec<String>,
}

/// What a server's certificate is held to.
#[derive(Clone, Copy, Debug)]
pub struct Checks {
    /// It is for the server's name.
    pub name: bool,
    /// That name is among its alternative names: its subject does not count.
    pub alternative_name: bool,
    /// The trusted authority is a root.
    pub root: bool,
    /// It and its chain follow RFC 5280 to the letter.
    pub strict: bool,
}

/// A version of TLS.
#[derive(Clone, Copy, Debug)]
pub enum Version {
    /// 1.0.
    Tls10,
    /// 1.1.
    Tls11,
    /// 1.2.
    Tls12,
    /// 1.3.
    Tls13,
}

impl From<Version> for SslVersion {
    fn from(version: Version) -> Self {
        match version {
            Version::Tls10 => Self::TLS1,
            Version::Tls11 => Self::TLS1_1,
            Version::Tls12 => Self::TLS1_2,
            Version::Tls13 => Self::TLS1_3,
        }
    }
}

impl Handshake {
    /// The server must have a certificate for `host`, from an authority that `tls` trusts.
    pub(super) fn usual(host: &str, tls: &Tls) -> Self {
        let checks = Checks {
            name: true,
            alternative_name: false,
            root: true,
            strict: false,
        };
        Self {
            server_name: Some(host.into()),
            checks: (!tls.trusts_anyone).then_some(checks),
            trusts_minions: tls.trusts_minions(),
            oldest: Version::Tls12,
            newest: Version::Tls13,
            ciphers: None,
            protocols: Vec::new(),
        }
    }

    /// OpenSSL's state for one connection, which has sent nothing yet.
    pub(super) fn prepare(&self, tls: &Tls, network: &Network) -> io::Result<Ssl> {
        self.check_words()?;
        let mut context = SslContextBuilder::new(SslMethod::tls_client())?;
        context.set_options(SslOptions::NO_COMPRESSION | SslOptions::NO_RENEGOTIATION);
        // A write that found no room is tried again with a new copy of its bytes.
        context.set_mode(SslMode::ENABLE_PARTIAL_WRITE | SslMode::ACCEPT_MOVING_WRITE_BUFFER);
        context.set_min_proto_version(Some(self.oldest.into()))?;
        context.set_max_proto_version(Some(self.newest.into()))?;
        let ciphers = self.ciphers.as_deref().unwrap_or(USUAL_CIPHERS);
        (context.set_cipher_list(&format!("{ciphers}:{BANNED_CIPHERS}")))
            .map_err(|_| io::Error::other(format!("{ciphers:?} selects no cipher")))?;
        if !self.protocols.is_empty() {
            let framed = |name: &String| [&[name.len() as u8], name.as_bytes()].concat();
            context.set_alpn_protos(&self.protocols.iter().flat_map(framed).collect::<Vec<_>>())?;
        }
        tls.identify_in(&mut context)?;
        if self.checks.is_some() {
            context.set_verify(SslVerifyMode::PEER);
            tls.trust_in(&mut context)?;
            if self.trusts_minions {
                network.trust_in(&mut context)?;
            }
        }
        let mut ssl = Ssl::new(&context.build())?;
        if let Some(checks) = self.checks {
            checks.apply(ssl.param_mut(), self.server_name.as_deref())?;
        }
        // An address is no name to ask a server for.
        if let Some(name) = (self.server_name.as_ref()).filter(|it| it.parse::<IpAddr>().is_err()) {
            ssl.set_hostname(name)?;
        }
        Ok(ssl)
    }

    /// Names go out before anything is encrypted, so they must be no more than names.
    fn check_words(&self) -> io::Result<()> {
        let is_name = |name: &str| {
            (1..=255).contains(&name.len())
                && !name.starts_with('.')
                && name.bytes().all(|byte| byte.is_ascii_graphic())
        };
        let mut names = self.server_name.iter().chain(&self.protocols);
        if let Some(name) = names.find(|name| !is_name(name)) {
            return Err(io::Error::other(format!(
                "{name:?} is no name of a server or a protocol"
            )));
        }
        match &self.ciphers {
            Some(ciphers) if ciphers.contains('\0') => Err(io::Error::other(format!(
                "{ciphers:?} is no list of ciphers"
            ))),
            _ => Ok(()),
        }
    }
}

impl Checks {
    fn apply(self, rules: &mut X509VerifyParamRef, server_name: Option<&str>) -> io::Result<()> {
        let mut chain = X509VerifyFlags::empty();
        chain.set(X509VerifyFlags::PARTIAL_CHAIN, !self.root);
        chain.set(X509VerifyFlags::X509_STRICT, self.strict);
        rules.set_flags(chain)?;
        if !self.name {
            return Ok(());
        }
        let name = server_name.ok_or_else(|| io::Error::other("it was given no name to check"))?;
        let mut names = X509CheckFlags::NO_PARTIAL_WILDCARDS;
        names.set(X509CheckFlags::NEVER_CHECK_SUBJECT, self.alternative_name);
        rules.set_hostflags(names);
        Ok(match name.parse() {
            Ok(address) => rules.set_ip(address),
            Err(_) => rules.set_host(name),
        }?)
    }
}
