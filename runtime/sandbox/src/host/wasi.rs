//! WASI with nothing granted. Guests in other languages import all of it, used or not.

use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

use super::Host;

impl WasiView for Host {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        // The builder starts with no folder, variable or standard stream.
        let nothing = || {
            let mut builder = WasiCtx::builder();
            builder
                .allow_tcp(false)
                .allow_udp(false)
                .allow_ip_name_lookup(false);
            builder.build()
        };
        WasiCtxView {
            ctx: self.wasi.get_or_insert_with(nothing),
            table: &mut self.table,
        }
    }
}
