//! Who is logged in.

use saltern_sdk::{Result, Value, file, function, json};

/// The size of glibc's `utmp` record on x86-64, and where its time starts. Other 64-bit systems have
/// wider fields.
const NARROW: (usize, usize) = (384, 340);
const WIDE: (usize, usize) = (400, 344);
const USER_PROCESS: u8 = 7;

/// The logins in `/var/run/utmp`.
#[function(name = "ps.get_users", needs(read("/var/run/utmp"), grain("cpuarch")))]
fn get_users() -> Result<Vec<Value>> {
    let bytes = file::read("/var/run/utmp")?.unwrap_or_default();
    let is_wide = saltern_sdk::context::grain("cpuarch")?.is_some_and(|it| it == "aarch64");
    let (size, time_at) = if is_wide { WIDE } else { NARROW };
    let describe = |record: &[u8]| {
        let text = |at: usize, length: usize| {
            let field = record[at..at + length].split(|&byte| byte == 0).next();
            String::from_utf8_lossy(field.unwrap_or_default()).into_owned()
        };
        let number = |at: usize| u32::from_le_bytes([0, 1, 2, 3].map(|it| record[at + it]));
        let host = text(76, 256);
        json!({
            "name": text(44, 32),
            "terminal": Some(text(8, 32)).filter(|it| !it.is_empty()),
            "host": if matches!(&*host, ":0" | ":0.0") { "localhost" } else { &host },
            "started": f64::from(number(time_at)),
            "pid": number(4),
        })
    };
    let logins = bytes
        .chunks_exact(size)
        .filter(|record| record[0] == USER_PROCESS);
    Ok(logins.map(describe).collect())
}
