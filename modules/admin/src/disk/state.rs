//! `disk.status`.

use saltern_sdk::{Args, Outcome, Result, Value, ValueExt, bail, file, json, state};

use super::space::{DF, Flags, usage};
use crate::status;

#[derive(Args)]
struct Bounds {
    /// A mount point, or any folder.
    name: String,
    /// The most that may be used, in percent.
    maximum: Option<String>,
    /// The least.
    minimum: Option<String>,
    /// The bounds are in kilobytes.
    absolute: bool,
    /// The bounds are on what is free.
    free: bool,
}

impl Bounds {
    fn number(&self, name: &str, given: &Option<String>) -> Result<Option<f64>> {
        let Some(text) = given else {
            return Ok(None);
        };
        let unit = if self.absolute { " KB" } else { " %" };
        match text.trim_matches(|c| unit.contains(c)).parse::<f64>() {
            Ok(number) if self.absolute || (0.0..=100.0).contains(&number) => {
                Ok(Some(number.trunc()))
            }
            Ok(_) => bail!("{name} must be in the range [0, 100] "),
            Err(_) => bail!("{name} must be an integer "),
        }
    }

    /// The amount that the bounds are on, and all that is known of the file system.
    fn measure(&self) -> Result<(Value, Value)> {
        let Self { name, .. } = self;
        let Some(mount) = usage(Flags::default())?.remove(name) else {
            return self.measure_folder();
        };
        let column = |key: &str| {
            let text = mount[key].to_text();
            let number = text.trim_end_matches('%').parse::<i64>();
            number.map_err(|_| format!("The file system at {name} has no size"))
        };
        let amount = match (self.absolute, self.free) {
            (true, true) => column("available")?,
            (true, false) => column("used")?,
            (false, true) => 100 - column("capacity")?,
            (false, false) => column("capacity")?,
        };
        Ok((amount.into(), mount))
    }

    fn measure_folder(&self) -> Result<(Value, Value)> {
        let Self { name, .. } = self;
        if !file::is_directory(name)? {
            bail!(
                "Disk mount {name} not present. Directory {name} does not exist or is not a directory"
            );
        }
        let (available, total) = status::room(name)?;
        let bytes = match self.free {
            true => available,
            false => total.saturating_sub(available),
        };
        let amount = match self.absolute {
            true => json!(bytes / 1024),
            false => json!((bytes as f64 / total.max(1) as f64 * 1000.0).round() / 10.0),
        };
        Ok((
            amount,
            json!({name: {"available": available, "total": total}}),
        ))
    }
}

/// Fails unless a file system's use is within bounds. It changes nothing.
#[state(name = "disk.status", needs(DF, stat("{name}")))]
fn status(args: Bounds) -> Result<Outcome> {
    let maximum = args.number("maximum", &args.maximum)?;
    let minimum = args.number("minimum", &args.minimum)?;
    if minimum.zip(maximum).is_some_and(|(low, high)| low >= high) {
        bail!("minimum must be less than maximum ");
    }
    let (amount, data) = args.measure()?;
    let number = amount.as_f64().unwrap_or_default();
    let below = minimum
        .filter(|&it| number < it)
        .map(|it| ("below minimum", it));
    let above = maximum
        .filter(|&it| number > it)
        .map(|it| ("above maximum", it));
    let space = if args.free { "available" } else { "used" };
    let unit = if args.absolute { "KB" } else { "%" };
    let mut outcome = match below.or(above) {
        Some((side, bound)) => Outcome::failed(format!(
            "Disk {space} space is {side} of {bound} {unit} at {amount} {unit}"
        )),
        None => Outcome::succeeded("Disk used space in acceptable range"),
    };
    outcome.extra.insert("data".into(), data);
    Ok(outcome)
}
