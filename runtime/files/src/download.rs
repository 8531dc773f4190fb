//! Fetching a source over HTTP.

use std::io::Write;

use saltern_machine::net::{self, HttpRequest, Options};
use saltern_machine::{Call, Error, Result};

/// Writes the body at `url` to `out`, unless it is longer than `limit`.
pub(crate) fn get(
    call: &Call,
    url: &str,
    verify_ssl: bool,
    limit: u64,
    out: &mut impl Write,
) -> Result<()> {
    let request = HttpRequest {
        url,
        purpose: Some("download"),
        ..HttpRequest::default()
    };
    let mut options = Options::default();
    options.tls.trusts_anyone = !verify_ssl;
    let response = net::request(call, &request, &options)?;
    let refusal = || request.failure(format_args!("HTTP {}", response.status));
    match response.status.as_u16() {
        200..300 => {}
        404 => return Err(Error::not_found(refusal().to_string())),
        _ => return Err(refusal()),
    }
    let limit = [call.grant().limits().disk, call.cache_share()]
        .into_iter()
        .flatten()
        .fold(limit, u64::min);
    (response.copy_body(out, limit)).map_err(|error| request.failure(error))
}
