//! The order of a journal's jobs, which holds when the clock steps back.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use saltern_store::Folder;

use super::now;

/// The file with the latest job's number.
const NAME: &str = "order";

const DIGITS: usize = 20;

/// A number above that of every earlier job in `folder`, and the file that now has it.
///
/// It is the time in Unix microseconds unless the clock has gone back, so that a lost file leaves the
/// clock's order, and so that the numbers of different journals compare roughly.
pub(super) fn next(folder: &Folder) -> (u64, Option<File>) {
    let mut order = now().saturating_mul(1000);
    let mut take = || {
        let file = folder.file(NAME).open_in_place()?;
        // Where there are no locks, it goes without.
        let _ = file.lock();
        let mut digits = [0; DIGITS];
        let length = file.read_at(&mut digits, 0).unwrap_or(0);
        if let Ok(latest) = String::from_utf8_lossy(&digits[..length]).parse::<u64>() {
            order = order.max(latest.saturating_add(1));
        }
        let written = file.write_all_at(format!("{order:0DIGITS$}").as_bytes(), 0);
        let _ = file.unlock();
        io::Result::Ok(written.is_ok().then_some(file))
    };
    let file = take().ok().flatten();
    (order, file)
}
