//! The minion's options for the network.

use std::path::PathBuf;
use std::time::Duration;

use saltern_config::Config;
use saltern_machine::net::{Network, Proxy};
use saltern_value::Value;

/// They come from the configuration and not from `opts`, which a template can change.
pub(crate) fn network(config: &Config) -> Network {
    let text = |option| {
        config
            .get(option)
            .filter(Value::is_true)
            .map(|it| it.to_string())
    };
    let seconds = |option| Duration::try_from_secs_f64(config.get(option)?.as_float()?).ok();
    let proxy = text("proxy_host").map(|host| {
        let exceptions = config.get("no_proxy").and_then(|hosts| hosts.items());
        Proxy {
            host,
            port: text("proxy_port").and_then(|port| port.parse().ok()),
            login: text("proxy_username").zip(text("proxy_password")),
            exceptions: exceptions.iter().flatten().map(Value::to_string).collect(),
        }
    });
    Network {
        proxy,
        ca_bundle: text("ca_bundle").map(PathBuf::from),
        connect_timeout: seconds("http_connect_timeout"),
        timeout: seconds("http_request_timeout"),
    }
}
