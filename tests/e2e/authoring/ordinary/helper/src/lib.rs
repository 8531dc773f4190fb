//! A dependency that was not written for Saltern.

include!(concat!(env!("OUT_DIR"), "/made.rs"));

pub fn greeting() -> String {
    println!("from a dependency");
    std::env::var("GREETING").unwrap_or_else(|_| "Hello".into())
}

pub fn never_called() -> bool {
    std::fs::remove_dir_all("unused").is_ok()
}

#[inline]
pub fn nth<T: Copy>(items: &[T], index: usize) -> T {
    items[index]
}
