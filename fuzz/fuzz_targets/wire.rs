//! Any bytes, as a message from the master or from a module. What is read survives the way back.
#![no_main]

use saltern_formats::{json, msgpack, wire};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(Some((value, _))) = msgpack::decode_prefix(bytes) {
        // The first time round, bytes that are UTF-8 become text.
        let again = |value| msgpack::decode(&msgpack::encode(value).unwrap()).unwrap();
        let settled = again(&value);
        assert_eq!(wire::encode(&again(&settled)), wire::encode(&settled));
    }
    let text = String::from_utf8_lossy(bytes);
    if let Ok(value) = json::parse(&text) {
        let _ = json::dump(&value, &json::DumpOptions::default());
    }
    if let Ok(value) = wire::decode(&text) {
        let written = wire::encode(&value);
        assert_eq!(wire::encode(&wire::decode(&written).unwrap()), written);
    }
});
