//! Certificates that are about to expire.

use saltern_sdk::{Arg, Entries, Error, Map, Result, Value, ValueExt};
use saltern_sdk::{bail, beacon, clock, json, log, modules};
use time::{Date, Month};

const DAY: f64 = 86_400.0;

/// Reports the certificates that expire soon, or have.
#[beacon(needs(call("x509.read_certificate"), read("{files[]}")))]
pub fn cert_info(
    /// The files. One that is given as a map may have its own `notify_days`.
    files: Option<Entries>,
    /// How many days before. A negative number reports every certificate.
    #[arg(default = 45)]
    notify_days: i64,
) -> Result<Option<Value>> {
    let Some(Entries(files)) = files else {
        bail!("Configuration for cert_info beacon must contain files option.");
    };
    let mut certificates = Vec::new();
    for (path, options) in files {
        let days = Option::from_value(options["notify_days"].clone())?.unwrap_or(notify_days);
        let certificate = match modules::call("x509.read_certificate", json!({"certificate": path}))
        {
            Ok(certificate) => certificate,
            Err(denial @ Error::Denied(_)) => return Err(denial),
            Err(error) => {
                log::error(&format!(
                    "Unable to load certificate {path} ({})",
                    error.message()
                ));
                continue;
            }
        };
        let end = unix_time(&certificate["not_after"].to_text());
        let left = end.ok_or_else(|| format!("{path} has no end of validity"))? - clock::now();
        if days < 0 || (left / DAY).floor() <= days as f64 {
            certificates.push(describe(&path, &certificate, left < 0.0));
        }
    }
    Ok((!certificates.is_empty()).then(|| json!({"certificates": certificates})))
}

/// Of `2030-01-31 17:00:00`.
fn unix_time(text: &str) -> Option<f64> {
    let numbers: Vec<u16> = text
        .split(['-', ' ', ':'])
        .map_while(|it| it.parse().ok())
        .collect();
    let [year, month, day, hour, minute, second] = numbers[..] else {
        return None;
    };
    let date = Date::from_calendar_date(year.into(), Month::try_from(month as u8).ok()?, day as u8);
    let time = date
        .ok()?
        .with_hms(hour as u8, minute as u8, second as u8)
        .ok()?;
    Some(time.assume_utc().unix_timestamp() as f64)
}

fn describe(path: &str, certificate: &Value, has_expired: bool) -> Value {
    let entries = |key: &str| certificate[key].as_object().into_iter().flatten();
    let extension =
        |(name, value): (&String, _)| json!({"ext_name": name, "ext_data": extension_text(value)});
    let mut described = json!({
        "cert_path": path,
        "serial_number": decimal(&certificate["serial_number"].to_text()),
        "signature_algorithm": certificate["signature_algorithm"],
        "version": certificate["version"].as_i64().map(|version| version - 1),
        "extensions": Vec::from_iter(entries("extensions").map(extension)),
        "has_expired": has_expired,
    });
    for key in ["issuer", "subject"] {
        let rename = |(name, value): (&String, &Value)| {
            (name.replace("MAIL", "emailAddress"), value.clone())
        };
        let parts: Map = entries(key).map(rename).collect();
        let texts = parts
            .iter()
            .map(|(name, value)| format!("{name}=\"{}\"", value.to_text()));
        described[key] = Vec::from_iter(texts).join(",").into();
        described[format!("{key}_dict")] = parts.into();
    }
    for (key, source) in [("notAfter", "not_after"), ("notBefore", "not_before")] {
        let time = certificate[source].to_text() + "Z";
        described[format!("{key}_raw")] = time.replace(['-', ' ', ':'], "").into();
        described[key] = time.into();
    }
    described
}

/// Such as `CA:TRUE, pathlen:0` or `DNS:a, IP Address:127.0.0.1`.
fn extension_text(extension: &Value) -> String {
    let mut parts = Vec::new();
    for (key, value) in extension.as_object().into_iter().flatten() {
        match (&**key, value) {
            ("ca", _) => parts.push(format!("CA:{}", value.to_text().to_uppercase())),
            ("critical", _) | (_, Value::Null | Value::Bool(false)) => {}
            (_, Value::Bool(true)) => parts.push(key.clone()),
            ("value", Value::Array(items)) => {
                parts.extend(
                    items
                        .iter()
                        .map(|item| item.to_text().replace("IP:", "IP Address:")),
                );
            }
            ("value", _) => parts.push(value.to_text()),
            _ => parts.push(format!("{key}:{}", value.to_text())),
        }
    }
    parts.join(", ")
}

/// A number that is written in hex. One that is too large for a message stays text, as Salt sends it.
fn decimal(hex: &str) -> Value {
    let mut digits = vec![0];
    for mut carry in hex.chars().filter_map(|digit| digit.to_digit(16)) {
        for digit in &mut digits {
            carry += *digit * 16;
            (*digit, carry) = (carry % 10, carry / 10);
        }
        while carry > 0 {
            digits.push(carry % 10);
            carry /= 10;
        }
    }
    let text: String = digits.iter().rev().map(u32::to_string).collect();
    text.parse::<u64>()
        .map_or_else(|_| text.into(), Value::from)
}
