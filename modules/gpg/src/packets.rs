//! Just enough of OpenPGP's framing to cut a file of keys into single keys, since `gpg` can only
//! import a whole file.

const SECRET_KEY: u8 = 5;
const PUBLIC_KEY: u8 = 6;

/// Whether these are packets, and not their armour.
pub fn is_binary(bytes: &[u8]) -> bool {
    bytes.first().is_some_and(|first| first & 0x80 != 0) && str::from_utf8(bytes).is_err()
}

/// The kind of the first packet, and its length with its header.
fn first(bytes: &[u8]) -> Option<(u8, usize)> {
    let number = |from: usize, to: usize| {
        let digits = bytes.get(from..to)?.iter();
        Some(digits.fold(0_usize, |number, &digit| number << 8 | usize::from(digit)))
    };
    let (kind, header, body) = match *bytes {
        [old @ 0x80..0xC0, ..] if old & 3 != 3 => {
            let header = 1 + (1 << (old & 3));
            (old >> 2 & 0x0F, header, number(1, header)?)
        }
        [new @ 0xC0..=0xFF, short @ ..192, ..] => (new & 0x3F, 2, short.into()),
        [new @ 0xC0..=0xFF, 192..224, ..] => (new & 0x3F, 3, number(1, 3)? - (192 << 8) + 192),
        [new @ 0xC0..=0xFF, 255, ..] => (new & 0x3F, 6, number(2, 6)?),
        _ => return None,
    };
    Some((kind, body.checked_add(header)?))
}

/// Each public key, with its names, signatures and subkeys. It is `None` for anything but packets.
pub fn public_keys(mut bytes: &[u8]) -> Option<Vec<Vec<u8>>> {
    let (mut keys, mut is_public) = (Vec::<Vec<u8>>::new(), false);
    while !bytes.is_empty() {
        let (kind, length) = first(bytes)?;
        let (packet, rest) = bytes.split_at_checked(length)?;
        match kind {
            PUBLIC_KEY => {
                keys.push(packet.to_vec());
                is_public = true;
            }
            SECRET_KEY => is_public = false,
            _ if is_public => keys.last_mut()?.extend(packet),
            _ => {}
        }
        bytes = rest;
    }
    Some(keys)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_of_header_is_read_and_secret_keys_are_left_out() {
        let old = [&[0x99, 0, 1, 7][..], &[0xB4, 2, 7, 7]].concat();
        let secret = [0xC5, 1, 7, 0xCD, 1, 7];
        let new = [&[0xC6, 192, 0][..], &[7; 192], &[0xC2, 255, 0, 0, 0, 1, 7]].concat();
        let file = [&old[..], &secret, &new].concat();
        assert_eq!(public_keys(&file), Some(vec![old, new]));
        assert_eq!(public_keys(&file[..file.len() - 1]), None);
    }
}
