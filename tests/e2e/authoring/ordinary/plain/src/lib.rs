use std::backtrace::Backtrace;
use std::collections::HashMap;
use std::io::Write;
use std::net::IpAddr;
use std::path::Path;
use std::sync::{LazyLock, Mutex};

use saltern_sdk::{function, module};

mod mistakes;

module! {
    /// Uses `std` as any program does.
    name = "plain",
    functions = [prints],
}

static SEEN: LazyLock<Mutex<HashMap<IpAddr, usize>>> = LazyLock::new(Mutex::default);

/// Prints in each way, and uses what works of the modules in which much does not.
#[function]
fn prints(
    /// 0 or 1. The code for any other has the places of panics in it.
    index: usize,
) -> String {
    mistakes::make();
    println!("one {index}\ntwo");
    eprintln!("three");
    print!("four");
    std::io::stdout().flush().unwrap();
    dbg!(index + 4);
    SEEN.lock().unwrap().insert("::1".parse().unwrap(), index);
    let name = Path::new("/a/b.c").file_name().unwrap().display();
    let number = some_helper::tenth(some_helper::nth(&[1, 2], index));
    let trace = Backtrace::capture();
    format!("{} {name} {number} {trace}", some_helper::greeting())
}
