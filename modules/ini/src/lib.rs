//! The `ini` module: options and sections of INI files.

mod document;
mod functions;
mod states;
mod syntax;

saltern_sdk::module! {
    /// Manages the options and sections of INI files, and leaves their other lines as they are.
    name = "ini",
    functions = [
        states::options_present,
        states::options_absent,
        states::sections_present,
        states::sections_absent,
        functions::get_ini,
        functions::get_section,
        functions::get_option,
        functions::set_option,
        functions::remove_option,
        functions::remove_section,
    ],
}
