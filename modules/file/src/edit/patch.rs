//! `file.patch`.

use std::collections::BTreeMap;

use saltern_sdk::file::{self, Attributes, Kind, Text};
use saltern_sdk::sources::{self, SourceArgs, Template, Variables};
use saltern_sdk::{Args, Outcome, Result, ResultExt, bail, context, path, state};

use super::editor::Editor;
use crate::args::{Word, absolute, normalized};
use crate::text::patch::{self, FilePatch, Tolerance};

#[derive(Args)]
struct Patch {
    /// The file to patch, or the folder that the diff's names start from.
    name: String,
    #[arg(flatten)]
    source: SourceArgs,
    /// The engine that renders the diff, such as `jinja`.
    template: Word,
    #[arg(flatten)]
    _variables: Variables,
    /// Options of the `patch` program: `-p`, `-F`, `-l` and `-R`, or their long forms.
    #[arg(default = "")]
    options: String,
    /// A file in which to save the hunks that do not fit.
    reject_file: Word,
    /// How many leading parts to drop from the diff's names, if `name` is a folder.
    #[arg(default = 0)]
    strip: usize,
}

struct Options {
    strip: usize,
    reverse: bool,
    tolerance: Tolerance,
}

impl Options {
    fn parse(text: &str, strip: usize) -> Result<Self> {
        let mut options = Self {
            strip,
            reverse: false,
            tolerance: Tolerance {
                fuzz: 2,
                ignore_whitespace: false,
            },
        };
        let mut words = text.split_whitespace();
        while let Some(word) = words.next() {
            let (name, attached) = match word.starts_with("--") {
                true => word.split_once('=').unwrap_or((word, "")),
                false => word.split_at_checked(2).unwrap_or((word, "")),
            };
            let mut number = || {
                let text = Some(attached)
                    .filter(|text| !text.is_empty())
                    .or_else(|| words.next());
                text.and_then(|text| text.parse().ok())
                    .ok_or_else(|| format!("The option {name} needs a number"))
            };
            match (name, attached) {
                ("-p" | "--strip", _) => options.strip = number()?,
                ("-F" | "--fuzz", _) => options.tolerance.fuzz = number()?,
                ("-l" | "--ignore-whitespace", "") => options.tolerance.ignore_whitespace = true,
                ("-R" | "--reverse", "") => options.reverse = true,
                // These ask for what is done anyway.
                (
                    "-u" | "--unified" | "-t" | "--batch" | "--binary" | "--no-backup-if-mismatch",
                    "",
                ) => {}
                ("-N" | "--forward" | "-r" | "--reject-file" | "-o" | "--output", _) => {
                    bail!("The following CLI options are not allowed: {word}")
                }
                _ => bail!("The option {word} is not supported. There are -p, -F, -l and -R."),
            }
        }
        Ok(options)
    }
}

/// A file and what the patch makes of it.
struct Patched {
    editor: Editor,
    text: String,
    deleted: bool,
}

/// What applying a diff would do.
#[derive(Default)]
struct Plan {
    files: BTreeMap<String, Patched>,
    log: Vec<String>,
    rejects: String,
    changed: bool,
}

/// Applies a unified diff to a file or a folder, wholly or not at all. It needs no `patch` program.
#[state(needs(
    write("{name}/**", "{reject_file}"),
    parents("{name}/**"),
    read_key("{name}/**"),
    sources::NEEDS
))]
fn patch(args: Patch) -> Result<Outcome> {
    let root = normalized(&args.name)?;
    let Some(kind) = file::kind(&root, true)? else {
        bail!("{root} does not exist")
    };
    let options = Options::parse(&args.options, args.strip)?;
    let (candidate, mut source) = args
        .source
        .first(|candidate| Ok((candidate, candidate.fetch(&root)?)))?;
    if args.template.get().is_some() {
        source.content = sources::render(&Template::Source(candidate.url.into()), &root)?;
    }
    let cannot_read = format!("Cannot read the patch {}", candidate.shown());
    let diff = Text::decode(&source.content.to_bytes()?, None)
        .ok_or_else(|| format!("{cannot_read}: it is not text"))?;
    let sections =
        patch::parse(diff.as_str()).map_err(|cause| format!("{cannot_read}: {cause}"))?;

    // Two patches may name the same files in different orders.
    file::take_turn(&root)?;
    let mut plan = Plan::default();
    let carriage_return = if diff.as_str().contains('\r') {
        "\r"
    } else {
        ""
    };
    for section in sections {
        let section = if options.reverse {
            section.reversed()
        } else {
            section
        };
        let path = if kind == Kind::Directory {
            target(&root, &section, options.strip)?
        } else {
            root.clone()
        };
        if !plan.files.contains_key(&path) {
            let mut editor = Editor::open(&path, None)?.for_patterns(&[carriage_return]);
            if section.is_program && !editor.exists() {
                editor.attributes.mode = Some(0o755);
            }
            plan.files.insert(
                path.clone(),
                Patched {
                    text: editor.text().into(),
                    editor,
                    deleted: false,
                },
            );
        }
        let shown = path::below(&path, &root)
            .filter(|name| !name.is_empty())
            .unwrap_or(&path);
        plan.add(&path, shown, &section, options.tolerance);
    }
    plan.carry_out(args.reject_file.get())
}

/// The file below `root` that a section is about.
fn target(root: &str, section: &FilePatch, strip: usize) -> Result<String> {
    let mut paths = Vec::new();
    for name in [section.old_name, section.new_name].into_iter().flatten() {
        let stripped = name.splitn(strip.saturating_add(1), '/').nth(strip);
        let path = path::normalize(&path::join(
            root,
            stripped.ok_or_else(|| format!("'{name}' has too few parts to strip {strip}"))?,
        ));
        if path::below(&path, root).is_none() {
            bail!("The patch names '{name}', which is outside {root}");
        }
        if file::exists(&path)? || section.old_name.is_none() || section.new_name.is_none() {
            return Ok(path);
        }
        paths.push(path);
    }
    bail!(
        "Found no file to patch at {}. Perhaps 'strip' is wrong.",
        paths.join(" or ")
    )
}

impl Plan {
    fn add(&mut self, path: &str, shown: &str, section: &FilePatch, tolerance: Tolerance) {
        let Some(file) = self.files.get_mut(path) else {
            return;
        };
        if section.is_applied(&file.text, tolerance) {
            return;
        }
        self.log.push(format!("patching file {shown}"));
        match section.apply(&file.text, tolerance) {
            Ok(text) => {
                file.deleted = section.new_name.is_none() && text.is_empty();
                file.text = text;
                self.changed = true;
            }
            Err(hunks) => {
                self.rejects += &format!("--- {shown}\n+++ {shown}\n");
                for (number, hunk) in hunks {
                    self.log.push(format!("Hunk #{number} FAILED."));
                    self.rejects += hunk;
                }
            }
        }
    }

    fn carry_out(self, reject_file: Option<&str>) -> Result<Outcome> {
        let log = self.log.join("\n");
        if !self.rejects.is_empty() {
            if let Some(name) = reject_file.filter(|_| !context::is_test()) {
                file::write_bytes(&absolute(name)?, &self.rejects)
                    .context("Cannot save the rejects")?;
            }
            bail!(
                "Patch would not apply cleanly, no changes made. Results of dry-run are below.\n\n{log}"
            );
        }
        if !self.changed {
            let mut outcome = Outcome::succeeded("Patch was already applied");
            for path in self.files.keys() {
                let closed = Outcome::succeeded("").protecting(path, false)?;
                if !closed.changes.is_empty() {
                    outcome.status = closed.status;
                    outcome = outcome.change(path, closed.changes);
                }
            }
            return Ok(outcome);
        }
        let files = || {
            self.files
                .values()
                .filter(|file| file.text != file.editor.text())
        };
        files()
            .filter(|file| !file.deleted)
            .try_for_each(|file| file.editor.judge(&file.text))?;
        let save = || files().try_for_each(Patched::save);
        let apply = || match files().count() {
            1 => save(),
            _ => saltern_sdk::replace::all_or_nothing(save),
        };
        let outcome = Outcome::applying(
            "The patch would be applied",
            "Patch successfully applied",
            apply,
        )?;
        Ok(outcome
            .change("retcode", 0)
            .change("stdout", log)
            .change("stderr", ""))
    }
}

impl Patched {
    fn save(&self) -> Result<()> {
        if self.deleted {
            return file::remove(&self.editor.path);
        }
        if !self.editor.exists() {
            file::make_parents(&self.editor.path, &Attributes::UNCHANGED)?;
        }
        self.editor.save(&self.text).map(drop)
    }
}
