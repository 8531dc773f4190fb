//! `http`: one request, and its answer as data.

mod expect;

use std::time::Duration;

use saltern_sdk::net::{Options, Request, Response};
use saltern_sdk::{Args, Bytes, Entries, Error, Map, Result, ResultExt, Value, ValueExt};
use saltern_sdk::{bail, function, json, module, modules};

module! {
    /// HTTP requests.
    name = "http",
    functions = [
        query, expect::query_state, expect::wait_for_successful_query, expect::wait_state,
    ],
}

#[derive(Args)]
struct Query {
    /// Where to send it.
    url: String,
    /// Any method. All but `GET`, `HEAD` and `OPTIONS` count as sending, as does any request with `data`.
    #[arg(default = "GET")]
    method: String,
    /// What to add to the URL's query.
    params: Option<Value>,
    /// The body: text, bytes, or a map for a form.
    data: Option<Value>,
    /// Headers, by name.
    header_dict: Option<Entries>,
    /// Headers, each as `Name: value`.
    header_list: Vec<String>,
    /// The user to log in as.
    username: Option<String>,
    /// That user's password.
    password: Option<String>,
    /// Read the answer as JSON or YAML, and give it under `dict`.
    decode: bool,
    /// `json`, `yaml` or `plain`, if the answer's type is not to decide.
    #[arg(default = "auto")]
    decode_type: String,
    /// Give the `status` too.
    status: bool,
    /// Give the `headers` too.
    headers: bool,
    /// Give the body under `text` too.
    text: bool,
    /// With `False`, any certificate will do.
    verify_ssl: Option<bool>,
    /// Give an `error` for a status that is no success.
    #[arg(default = true)]
    raise_error: bool,
    /// Make no request.
    test: bool,
    /// A PEM file of the only authorities to trust.
    ca_bundle: Option<String>,
    /// A PEM file with the certificate to present and its key, or a list of those two files.
    cert: Vec<String>,
    /// The seconds that it may take, in place of `http_request_timeout`.
    timeout: Option<f64>,
    /// The `User-Agent` to send.
    agent: Option<String>,
    /// Which of Salt's libraries makes the request. There is one client here.
    #[arg(name = "backend")]
    _backend: Option<String>,
}

/// Makes a request, and gives its `body`, or an `error`.
#[function(needs(send("{url}"), read("{ca_bundle}", "{cert[]}"), use_key("{cert[]}")))]
fn query(args: Query) -> Result<Value> {
    if args.test {
        return Ok(json!({}));
    }
    match args.request()?.send_with(&args.options()?) {
        Ok(response) => args.report(&response),
        Err(Error::Failed(cause)) => Ok(json!({"error": cause})),
        Err(error) => Err(error),
    }
}

impl Query {
    fn options(&self) -> Result<Options> {
        let options = Options::new();
        if let Some(seconds) = self.timeout {
            let time = Duration::try_from_secs_f64(seconds);
            options.timeout(time.map_err(|_| "timeout must be a number of seconds")?);
        }
        if self.verify_ssl == Some(false) {
            options.trust_anyone();
        }
        if let Some(ca_bundle) = &self.ca_bundle {
            options.trust(ca_bundle)?;
        }
        match &self.cert[..] {
            [] => {}
            [both] => options.identify(both, both)?,
            [certificate, key] => options.identify(certificate, key)?,
            _ => bail!("cert must be one file, or a certificate and a key"),
        }
        Ok(options)
    }

    fn request(&self) -> Result<Request> {
        let mut request = Request::new(&self.method, &self.url);
        let params = self
            .params
            .as_ref()
            .map(|it| it.to_entries().ok_or("params must be a map"));
        for (name, value) in params.transpose()?.unwrap_or_default() {
            request = request.query(name.to_text(), value.to_text());
        }
        let listed = self
            .header_list
            .iter()
            .filter_map(|line| line.split_once(':'));
        let listed = listed.map(|(name, value)| (name.trim(), value.trim().to_owned()));
        for (name, value) in pairs(&self.header_dict).chain(listed) {
            request = request.header(name, value);
        }
        if let Some(agent) = &self.agent {
            request = request.header("User-Agent", agent.clone());
        }
        if let Some(user) = &self.username {
            request = request.basic(user, self.password.as_deref().unwrap_or_default());
        }
        Ok(match &self.data {
            Some(data) => request.body("application/x-www-form-urlencoded", body(data)),
            None => request,
        })
    }

    fn report(&self, response: &Response) -> Result<Value> {
        let (body, status) = (text_or_bytes(&response.body), response.status);
        if !response.is_success() && self.raise_error {
            let error = format!("HTTP {status}: {}", response.reason);
            return Ok(json!({"body": body, "status": status, "error": error}));
        }
        let mut result = json!({"body": body});
        if self.status {
            result["status"] = status.into();
        }
        if self.headers {
            let header =
                |(name, value): &(String, Vec<u8>)| (title_case(name), text_or_bytes(value));
            result["headers"] = Map::from_iter(response.headers.iter().map(header)).into();
        }
        let format = self.decode.then(|| self.format(response)).transpose()?;
        if self.text || format == Some(None) {
            result["text"] = body;
        }
        if let Some(format) = format.flatten() {
            let arguments = [format.into(), response.text().into()];
            let decoded = modules::call_with("slsutil.deserialize", &arguments, json!({}));
            result["dict"] = decoded.context("Cannot decode the answer")?;
        }
        Ok(result)
    }

    /// `None` is plain text.
    fn format(&self, response: &Response) -> Result<Option<&'static str>> {
        let kind = match &*self.decode_type {
            "auto" => response.header("content-type").unwrap_or("json"),
            kind => kind,
        };
        let kind = kind.split(';').next().unwrap_or(kind);
        let format = ["json", "yaml"].into_iter().find(|it| kind.contains(it));
        if format.is_none() && kind.contains("xml") {
            bail!("http.query cannot decode XML");
        }
        Ok(format)
    }
}

fn pairs(entries: &Option<Entries>) -> impl Iterator<Item = (&str, String)> {
    let entries = entries.iter().flat_map(|entries| &entries.0);
    entries.map(|(name, value)| (name.as_str(), value.to_text()))
}

fn body(data: &Value) -> Vec<u8> {
    let Some(form) = data.to_entries() else {
        return data.to_bytes().unwrap_or_else(|| data.to_text().into());
    };
    let fields = form
        .iter()
        .map(|(name, value)| (name.to_text(), value.to_text()));
    let mut encoder = form_urlencoded::Serializer::new(String::new());
    encoder.extend_pairs(fields).finish().into()
}

fn text_or_bytes(bytes: &[u8]) -> Value {
    Bytes(bytes.to_vec()).into_text_or_bytes()
}

/// `Content-Type` for `content-type`.
fn title_case(name: &str) -> String {
    let word = |word: &str| {
        let (first, rest) = word.split_at_checked(1)?;
        Some(first.to_uppercase() + rest)
    };
    name.split_inclusive('-').filter_map(word).collect()
}
