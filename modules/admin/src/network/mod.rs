//! `network`: routes, sockets, and whether another machine answers. The host has the functions
//! that list this machine's addresses.

pub mod hostname;
pub mod reach;
pub mod routes;
pub mod sockets;

use std::net::IpAddr;

/// An address in the kernel's hex, whose words of 32 bits are in the processor's order.
fn kernel_address(hex: &str) -> Option<IpAddr> {
    let mut bytes = Vec::new();
    for word in hex.as_bytes().chunks(8) {
        let word = u32::from_str_radix(str::from_utf8(word).ok()?, 16).ok()?;
        bytes.extend(word.to_le_bytes());
    }
    match <[u8; 4]>::try_from(bytes) {
        Ok(short) => Some(short.into()),
        Err(long) => <[u8; 16]>::try_from(long).ok().map(IpAddr::from),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_kernels_addresses_are_read() {
        let read = |hex| kernel_address(hex).unwrap().to_canonical().to_string();
        assert_eq!(read("0100007F"), "127.0.0.1");
        assert_eq!(read("B80D0120000000000000000001000000"), "2001:db8::1");
        assert_eq!(read("0000000000000000FFFF00000100007F"), "127.0.0.1");
    }
}
