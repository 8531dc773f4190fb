//! Randomness.

pub use crate::host::random::bytes;

/// A random number below `bound`, or zero if that is zero.
pub fn below(bound: u64) -> u64 {
    let number = bytes(8)
        .into_iter()
        .fold(0, |number, byte| number << 8 | u64::from(byte));
    number.checked_rem(bound).unwrap_or(0)
}
