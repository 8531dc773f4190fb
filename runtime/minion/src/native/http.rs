//! `http`: one request, and its answer as data.

use base64::prelude::{BASE64_STANDARD, Engine};
use saltern_formats::{json, yaml};
use saltern_policy::{Capability, Request};
use saltern_value::{Dict, Value, dict};
use ureq::Body;
use ureq::http::{self, Method, Response};
use url::{Url, form_urlencoded};

use super::{Args, Native, lookup};
use crate::caller::Caller;
use crate::error::{Error, Result};
use crate::files::{cache, download};

/// The longest answer that is read.
const MAX_BODY: u64 = 64 << 20;

pub(super) static FUNCTIONS: &[Native] = &[lookup(
    "query(url, method=, params=, data=, header_dict=, header_list=, username=, password=, \
     decode=, decode_type=, status=, headers=, text=, verify_ssl=, raise_error=, test=)",
    "Makes a request, and gives its body, or an error. With decode, JSON or YAML is under 'dict'.",
    query,
)];

fn query(caller: &Caller, args: &Args) -> Result<Value> {
    if args.flag("test", false) {
        return Ok(Dict::new().into());
    }
    let mut response = match follow(caller, args) {
        Err(Error::Failed(cause)) => return Ok(dict! { "error" => cause }.into()),
        response => response?,
    };
    let body = response
        .body_mut()
        .with_config()
        .limit(MAX_BODY)
        .read_to_vec();
    let body = Value::text_or_bytes(&body.map_err(Error::failed)?);
    let status = response.status();
    let result = dict! { "body" => &body };
    if !status.is_success() && args.flag("raise_error", true) {
        let error = format!(
            "HTTP {}: {}",
            status.as_u16(),
            status.canonical_reason().unwrap_or("Unknown")
        );
        result.update(&dict! { "status" => status.as_u16(), "error" => error });
        return Ok(result.into());
    }
    let headers = response.headers().iter().map(|(name, value)| {
        (
            title_case(name.as_str()),
            Value::text_or_bytes(value.as_bytes()),
        )
    });
    let extras = dict! { "status" => status.as_u16(), "headers" => headers.collect::<Dict>(), "text" => &body };
    result.update(
        &extras
            .iter()
            .filter(|(name, _)| args.flag(&name.to_str(), false))
            .collect(),
    );
    if args.flag("decode", false) {
        let kind = match &*args.text("decode_type", "auto") {
            "auto" => response
                .body()
                .mime_type()
                .unwrap_or("application/json")
                .to_owned(),
            kind => kind.to_owned(),
        };
        let (name, value) = match &*body.to_str() {
            text if kind.contains("json") => ("dict", json::parse(text)),
            text if kind.contains("yaml") => ("dict", yaml::parse(text)),
            _ if kind.contains("xml") => {
                return Err(Error::Arguments("http.query cannot decode XML".into()));
            }
            _ => ("text", Ok(body)),
        };
        result.insert(
            name,
            value.map_err(|error| Error::Failed(format!("Cannot decode the answer: {error}")))?,
        );
    }
    Ok(result.into())
}

/// The last answer. The policy is asked about each address on the way.
fn follow(caller: &Caller, args: &Args) -> Result<Response<Body>> {
    let text = args.text("url", "");
    let invalid =
        |cause| Error::Arguments(format!("{} is not a URL: {cause}", cache::shown(&text)));
    let mut first = Url::parse(&text).map_err(invalid)?;
    if let Some(params) = args.dict("params")? {
        first.query_pairs_mut().extend_pairs(pairs(&params));
    }
    let method: Method = args
        .text("method", "GET")
        .to_uppercase()
        .parse()
        .map_err(Error::failed)?;
    let agent = download::agent(&caller.job, args.verify_ssl())?;
    let mut url = first.clone();
    for _ in 0..=download::MAX_REDIRECTS {
        let asked = Request::name(Capability::Source, url.as_str());
        caller.call.check(&asked)?;
        if !method.is_safe() {
            // It may change something at the server, and is on record before it leaves.
            caller.call.refuse_in_test(&asked)?;
            caller.call.record(&asked, None, Some(method.as_str()))?;
        }
        let mut request = http::Request::builder().method(&method).uri(url.as_str());
        // Headers may hold credentials, which another server must not get.
        for (name, value) in headers(args)?
            .iter()
            .filter(|_| url.origin() == first.origin())
        {
            request = request.header(name, value);
        }
        let answer = match body(args) {
            Some(body) => agent.run(request.body(body).map_err(Error::failed)?),
            None => agent.run(request.body(()).map_err(Error::failed)?),
        };
        let answer = answer.map_err(Error::failed)?;
        match answer
            .headers()
            .get("location")
            .and_then(|location| location.to_str().ok())
        {
            Some(location) if answer.status().is_redirection() && method.is_safe() => {
                url = url.join(location).map_err(Error::failed)?;
            }
            _ => return Ok(answer),
        }
    }
    Err(Error::failed("too many redirects"))
}

fn pairs(dict: &Dict) -> impl Iterator<Item = (String, String)> {
    dict.iter()
        .map(|(name, value)| (name.to_string(), value.to_string()))
}

fn body(args: &Args) -> Option<Vec<u8>> {
    Some(match args.get("data")? {
        Value::Dict(form) => form_urlencoded::Serializer::new(String::new())
            .extend_pairs(pairs(&form))
            .finish()
            .into(),
        Value::Bytes(bytes) => bytes.to_vec(),
        text => text.to_string().into(),
    })
}

fn headers(args: &Args) -> Result<Vec<(String, String)>> {
    let mut headers: Vec<_> = pairs(&args.dict("header_dict")?.unwrap_or_default()).collect();
    for line in args.items("header_list") {
        headers.extend(
            line.to_str()
                .split_once(':')
                .map(|(name, value)| (name.trim().into(), value.trim().into())),
        );
    }
    if let Some(user) = args.get("username") {
        let credentials = BASE64_STANDARD.encode(format!("{user}:{}", args.text("password", "")));
        headers.push(("Authorization".into(), format!("Basic {credentials}")));
    }
    if args.get("data").is_some()
        && !headers
            .iter()
            .any(|(name, _)| name.eq_ignore_ascii_case("content-type"))
    {
        headers.push((
            "Content-Type".into(),
            "application/x-www-form-urlencoded".into(),
        ));
    }
    Ok(headers)
}

/// `Content-Type` for `content-type`.
fn title_case(name: &str) -> String {
    let word = |word: &str| {
        word.split_at_checked(1)
            .map(|(first, rest)| first.to_uppercase() + rest)
    };
    name.split_inclusive('-').filter_map(word).collect()
}
