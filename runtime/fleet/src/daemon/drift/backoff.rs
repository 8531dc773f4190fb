//! Leaving alone, for longer and longer, a path that keeps changing.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// How soon a path is left alone, and for how long.
pub(super) struct Pace {
    /// At which strike.
    pub(super) strikes: u32,
    /// The first pause. Each further strike doubles it.
    first: Duration,
    longest: Duration,
    /// How long after a strike, or the pause that followed it, all are forgiven.
    memory: Duration,
}

/// For a path that was wrong. Each repair may restart a service.
pub(super) const DRIFT: Pace = Pace {
    strikes: 5,
    first: Duration::from_secs(10),
    longest: Duration::from_secs(3600),
    memory: Duration::from_secs(600),
};

/// For one that had changed and was right all the same, such as a log of which only the mode is managed.
pub(super) const FALSE_ALARM: Pace = Pace {
    strikes: 10,
    first: Duration::from_secs(1),
    longest: Duration::from_secs(60),
    memory: Duration::from_secs(60),
};

pub(super) struct Backoff {
    pace: Pace,
    /// Each path's strikes, and the end of its pause.
    paths: HashMap<PathBuf, (u32, Instant)>,
}

impl Backoff {
    pub(super) fn new(pace: Pace) -> Self {
        let paths = HashMap::new();
        Self { pace, paths }
    }

    /// Counts a strike against each of `paths`, and gives those that are now left alone, with their pauses.
    pub(super) fn strike<'a>(
        &mut self,
        paths: impl IntoIterator<Item = &'a PathBuf>,
        now: Instant,
    ) -> Vec<(&'a PathBuf, Duration)> {
        let pace = &self.pace;
        self.paths.retain(|_, (_, end)| now < *end + pace.memory);
        let strike = |path: &'a PathBuf| {
            let (strikes, end) = self.paths.entry(path.clone()).or_insert((0, now));
            *strikes = strikes.saturating_add(1);
            let pause = strikes.checked_sub(pace.strikes).map(|doublings| {
                (pace.first.saturating_mul(2_u32.saturating_pow(doublings))).min(pace.longest)
            });
            *end = now + pause.unwrap_or_default();
            Some((path, pause?))
        };
        paths.into_iter().filter_map(strike).collect()
    }

    /// When the last pause of `path` ends, or has ended.
    pub(super) fn end(&self, path: &Path) -> Option<Instant> {
        Some(self.paths.get(path)?.1)
    }

    pub(super) fn forgive(&mut self) {
        self.paths.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_double_up_to_a_limit_and_calm_ends_them() {
        let (mut backoff, path, mut now) =
            (Backoff::new(DRIFT), PathBuf::from("/a"), Instant::now());
        let mut strike_after = |seconds| {
            now = backoff.end(&path).unwrap_or(now) + Duration::from_secs(seconds);
            let pauses = backoff.strike([&path], now);
            pauses.first().map_or(0, |(_, pause)| pause.as_secs())
        };
        let pauses = [1; 50].map(&mut strike_after);
        assert_eq!(pauses[..7], [0, 0, 0, 0, 10, 20, 40]);
        assert_eq!(
            (pauses[49], strike_after(599), strike_after(600)),
            (3600, 3600, 0)
        );
    }
}
