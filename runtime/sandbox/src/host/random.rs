//! `wit/random.wit`.

use rustix::rand::{GetRandomFlags, getrandom};

use super::Host;
use crate::bindings::wit::random;

impl random::Host for Host {
    fn bytes(&mut self, length: u16) -> wasmtime::Result<Vec<u8>> {
        let mut bytes = vec![0; length.into()];
        // The kernel fills a request of up to 256 bytes in full.
        for chunk in bytes.chunks_mut(256) {
            getrandom(chunk, GetRandomFlags::empty())?;
        }
        Ok(bytes)
    }
}
