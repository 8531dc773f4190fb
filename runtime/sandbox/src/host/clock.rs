//! `wit/clock.wit`.

use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use wasmtime::Result;

use super::Host;
use crate::bindings::wit::clock;

impl clock::Host for Host {
    fn now(&mut self) -> Result<f64> {
        Ok(Timestamp::now().as_duration().as_secs_f64())
    }

    fn utc_offset(&mut self, time: f64) -> Result<i32> {
        let time = Timestamp::from_second(time as i64).unwrap_or_default();
        Ok(TimeZone::system().to_offset(time).seconds())
    }

    fn sleep(&mut self, seconds: f64) -> Result<()> {
        let wanted = Duration::try_from_secs_f64(seconds.max(0.0)).unwrap_or(Duration::MAX);
        if !wanted.is_zero() {
            self.call.may_wait()?;
        }
        let granted = wanted.min(self.budget.time_left()?);
        Ok(self.budget.sleeping(|| std::thread::sleep(granted))?)
    }
}
