//! RubyGems' versions and requirements.

use std::cmp::Ordering;

use saltern_sdk::{Result, bail};

/// A run of letters, which marks a pre-release and so sorts first, or a number.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Segment<'a> {
    Word(&'a [u8]),
    Number(u128),
}

const ZERO: Segment = Segment::Number(0);

fn segments(version: &str) -> Vec<Segment<'_>> {
    let runs = version.split('.').flat_map(|part| {
        part.as_bytes()
            .chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit())
    });
    let number = |run| str::from_utf8(run).ok()?.parse().ok();
    runs.map(|run| number(run).map_or(Segment::Word(run), Segment::Number))
        .collect()
}

/// Compares the first `length` segments, of which a missing one is 0.
fn compare(left: &[Segment], right: &[Segment], length: usize) -> Ordering {
    (0..length)
        .map(|at| {
            left.get(at)
                .unwrap_or(&ZERO)
                .cmp(right.get(at).unwrap_or(&ZERO))
        })
        .fold(Ordering::Equal, Ordering::then)
}

/// Whether `version` meets each of the conditions, between commas, of `requirement`.
pub fn is_met(requirement: &str, version: &str) -> Result<bool> {
    let have = segments(version);
    for condition in requirement.split(',').map(str::trim) {
        let start = condition.find(|c: char| c.is_ascii_digit());
        let (operator, bound) = condition.split_at(start.unwrap_or(condition.len()));
        let bound = segments(bound);
        let order = compare(&have, &bound, have.len().max(bound.len()));
        let met = match (operator.trim(), start) {
            ("" | "=", Some(_)) => order.is_eq(),
            ("!=", Some(_)) => order.is_ne(),
            (">", Some(_)) => order.is_gt(),
            (">=", Some(_)) => order.is_ge(),
            ("<", Some(_)) => order.is_lt(),
            ("<=", Some(_)) => order.is_le(),
            ("~>", Some(_)) => {
                let numbers = bound
                    .iter()
                    .take_while(|it| matches!(it, Segment::Number(_)));
                let fixed = numbers.count().saturating_sub(1).max(1);
                order.is_ge() && compare(&have, &bound, fixed).is_eq()
            }
            _ => bail!("'{condition}' is not a version, or a requirement such as '>= 1.2'"),
        };
        if !met {
            return Ok(false);
        }
    }
    Ok(true)
}

#[cfg(test)]
mod tests {
    use super::is_met;

    #[test]
    fn requirements_mean_what_they_do_to_rubygems() {
        for (requirement, inside, outside) in [
            ("1.0", "1.0.0", "1.0.1"),
            ("> 1.9", "1.10", "1.9.0"),
            (">=2", "2.0", "2.0.rc1"),
            ("~> 1.2", "1.9", "2.0"),
            ("~> 1.2.3", "1.2.9", "1.3"),
            (">= 1, != 1.5", "1.4", "1.5"),
        ] {
            assert!(
                is_met(requirement, inside).unwrap(),
                "{inside} {requirement}"
            );
            assert!(
                !is_met(requirement, outside).unwrap(),
                "{outside} {requirement}"
            );
        }
        assert!(is_met("latest", "1").is_err());
    }
}
