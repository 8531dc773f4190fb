//! The `locale` module: which locales exist, and which one the system uses.

use saltern_lines::{Line, Lines, Word, systemd_is_running};
use saltern_sdk::process::{self, Command};
use saltern_sdk::{
    Error, Needs, Outcome, Result, ResultExt, bail, context, file, function, log, module, needs,
    state,
};

module! {
    /// Generates locales, and chooses the system's.
    name = "locale",
    functions = [present, system, list_avail, avail, gen_locale, get_locale, set_locale],
}

const SUPPORTED: &str = "/usr/share/i18n/SUPPORTED";
const WANTED: &str = "/etc/locale.gen";
const DEBIAN_FILE: &str = "/etc/default/locale";

const LIST: Needs = needs![probe("locale", "-a")];
const GENERATE: Needs = needs![
    read("/usr/share/i18n/SUPPORTED"),
    write("/etc/locale.gen"),
    change("locale-gen"),
    change("localedef", "-i", "*", "-f", "*", "*"),
];
const GET: Needs = needs![
    grain("os_family"),
    read("/etc/default/locale", "/etc/locale.conf")
];
const SET: Needs = needs![
    grain("os_family"),
    stat("/run/systemd/system"),
    write("/etc/default/locale", "/etc/locale.conf"),
    change("update-locale"),
    change("localectl", "set-locale", "--", "LANG=*", "**"),
];

/// The parts of `language_TERRITORY.codeset@modifier charmap`.
struct Locale<'a> {
    /// Without the charmap.
    name: &'a str,
    place: &'a str,
    codeset: &'a str,
    modifier: &'a str,
    charmap: &'a str,
}

impl<'a> Locale<'a> {
    fn parse(text: &'a str) -> Self {
        let split = |text: &'a str, at| text.split_once(at).unwrap_or((text, ""));
        let (name, charmap) = split(text.trim(), ' ');
        let (rest, modifier) = split(name, '@');
        let (place, codeset) = split(rest, '.');
        Self {
            name,
            place,
            codeset,
            modifier,
            charmap: charmap.trim(),
        }
    }

    /// The C library takes `UTF-8` and `utf8` for the same.
    fn is(&self, other: &Self) -> bool {
        let codeset = |locale: &Self| locale.codeset.to_lowercase().replace('-', "");
        self.place.eq_ignore_ascii_case(other.place)
            && self.modifier == other.modifier
            && codeset(self) == codeset(other)
    }
}

/// Keeps a locale generated.
#[state(needs(LIST, GENERATE))]
fn present(
    /// The locale, such as `en_US.UTF-8`. Its character map may follow, after a blank.
    name: Line,
) -> Result<Outcome> {
    if avail(name.to_string())? {
        return Ok(Outcome::succeeded(format!(
            "Locale {name} is already present"
        )));
    }
    if context::is_test() {
        return Ok(Outcome::pending(format!(
            "Locale {name} needs to be generated"
        )));
    }
    generate(&name).context(format_args!("Failed to generate locale {name}"))?;
    Ok(Outcome::succeeded(format!("Generated locale {name}")).change("locale", &*name))
}

/// Keeps a locale as the system's `LANG`.
#[state(needs(SET))]
fn system(
    /// The locale, such as `en_US.UTF-8`.
    name: Word,
) -> Result<Outcome> {
    if get_locale()? == *name {
        return Ok(Outcome::succeeded(format!(
            "System locale {name} already set"
        )));
    }
    if context::is_test() {
        return Ok(Outcome::pending(format!(
            "System locale {name} needs to be set"
        )));
    }
    set_locale(name.clone()).context("Failed to set system locale")?;
    Ok(Outcome::succeeded(format!("Set system locale {name}")).change("locale", &*name))
}

/// The locales that exist.
#[function(needs(LIST))]
fn list_avail() -> Result<Vec<String>> {
    Ok(Command::new("locale")
        .arg("-a")
        .read()?
        .lines()
        .map(str::to_owned)
        .collect())
}

/// Whether a locale exists.
#[function(needs(LIST))]
fn avail(
    /// The locale.
    locale: String,
) -> Result<bool> {
    Ok(list_avail()?
        .iter()
        .any(|found| Locale::parse(found).is(&Locale::parse(&locale))))
}

/// Generates a locale, and says whether that worked. If not, the log has the reason.
#[function(needs(GENERATE))]
fn gen_locale(
    /// The locale.
    locale: Line,
) -> Result<bool> {
    match generate(&locale) {
        Err(Error::Failed(reason)) => {
            log::error(&reason);
            Ok(false)
        }
        other => other.map(|()| true),
    }
}

fn generate(name: &str) -> Result<()> {
    let locale = Locale::parse(name);
    if !file::exists(WANTED)? {
        let source = [locale.place, locale.modifier].join("@");
        let charmap = [locale.charmap, locale.codeset]
            .into_iter()
            .find(|it| !it.is_empty());
        let charmap = charmap.ok_or("its name has no character map, such as .UTF-8")?;
        return Command::new("localedef")
            .args([
                "-i",
                source.trim_end_matches('@'),
                "-f",
                charmap,
                locale.name,
            ])
            .run();
    }
    let is_it = |line: &str| {
        let listed = Locale::parse(line);
        listed.is(&locale) && ["", listed.charmap].contains(&locale.charmap)
    };
    let Some(entry) = Lines::read(SUPPORTED)?
        .lines
        .into_iter()
        .find(|line| is_it(line))
    else {
        bail!("it is not listed in {SUPPORTED}");
    };
    let mut wanted = Lines::read(WANTED)?;
    if !wanted.lines.iter().any(|line| line.trim() == entry) {
        wanted.replace(
            |line| line.trim_start_matches(['#', ' ']).trim_end() == entry,
            Some(entry.clone()),
        );
        wanted.write(WANTED)?;
    }
    Command::new("locale-gen").run()
}

fn settings_file() -> Result<&'static str> {
    let is_debian = context::grain("os_family")?.is_some_and(|family| family == "Debian");
    Ok(if is_debian {
        DEBIAN_FILE
    } else {
        "/etc/locale.conf"
    })
}

fn variable(line: &str) -> Option<(&str, &str)> {
    let (name, value) = line.trim().split_once('=')?;
    (name.starts_with("LANG") || name.starts_with("LC_"))
        .then(|| (name, value.trim_matches(['"', '\''])))
}

/// The system's `LANG`, or an empty text.
#[function(needs(GET))]
fn get_locale() -> Result<String> {
    let settings = Lines::read(settings_file()?)?;
    let found = settings
        .lines
        .iter()
        .filter_map(|line| variable(line))
        .rfind(|(name, _)| *name == "LANG");
    Ok(found.map_or("", |(_, value)| value).to_owned())
}

/// Sets the system's `LANG`.
#[function(needs(SET))]
fn set_locale(
    /// The locale.
    locale: Word,
) -> Result<bool> {
    // Shells read the file.
    if locale.contains(|c: char| !c.is_ascii_alphanumeric() && !"_.@-".contains(c)) {
        bail!("'{locale}' is not the name of a locale");
    }
    let path = settings_file()?;
    if systemd_is_running()? && process::which("localectl")?.is_some() {
        let settings = Lines::read(path)?;
        let others = settings
            .lines
            .iter()
            .filter_map(|line| variable(line))
            .filter(|(name, _)| *name != "LANG");
        let localectl =
            Command::new("localectl").args(["set-locale", "--", &format!("LANG={locale}")]);
        // Some distributions bar it from making changes, and expect the file to be edited.
        if localectl
            .args(others.map(|(name, value)| format!("{name}={value}")))
            .output()?
            .success()
        {
            return Ok(true);
        }
    }
    if path == DEBIAN_FILE && !file::exists(path)? && process::which("update-locale")?.is_some() {
        Command::new("update-locale").run()?;
    }
    let mut settings = Lines::read(path)?;
    settings.replace(
        |line| variable(line).is_some_and(|(name, _)| name == "LANG"),
        Some(format!("LANG=\"{locale}\"")),
    );
    settings.write(path).map(|()| true)
}
