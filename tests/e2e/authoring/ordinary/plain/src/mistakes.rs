use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, OnceLock};
use std::time::{Duration, Instant, SystemTime};
use std::{env, io, net, process, thread};

static START: LazyLock<Instant> = LazyLock::new(Instant::now);

trait Present {
    fn is_present(&self) -> bool;
}

impl Present for PathBuf {
    fn is_present(&self) -> bool {
        self.exists()
    }
}

pub fn make() {
    let _ = PathBuf::new().is_present();
    let _ = [Path::new("a")].map(Path::is_dir);
    let _ = Path::new("/a").is_absolute();
    let _ = (fs::read_to_string("a"), fs::write("a", ""), File::open("a"));
    let _ = process::Command::new("a").output();
    let _ = net::TcpStream::connect("a:1");
    let _ = env::var("A");
    let _ = writeln!(io::stderr(), "a");
    let _ = (*START, OnceLock::new().get_or_init(SystemTime::now));
    thread::spawn(|| thread::sleep(Duration::ZERO));
}
