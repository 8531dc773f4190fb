fn main() -> std::io::Result<()> {
    let folder = std::env::var("OUT_DIR").unwrap();
    let code = "pub fn tenth(by: usize) -> usize { 10 / by }";
    std::fs::write(format!("{folder}/made.rs"), code)
}
