//! Any bytes, as PEM that was mangled on its way. What is repaired stays as it is.
#![no_main]

// A guest is no library, so its file is compiled here again.
#[allow(dead_code)]
#[path = "../../modules/x509/src/pem.rs"]
mod pem;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for block in pem::blocks(bytes) {
        let text = block.text();
        let again: Vec<_> = pem::blocks(text.as_bytes())
            .iter()
            .map(pem::Block::text)
            .collect();
        assert_eq!(again, [text]);
    }
});
