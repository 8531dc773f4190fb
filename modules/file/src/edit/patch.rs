//! `file.patch`.

use std::collections::btree_map::{BTreeMap, Entry};

use saltern_sdk::file::{self, Attributes, Kind, Text};
use saltern_sdk::sources::{self, SourceArgs, Template, Variables};
use saltern_sdk::{Args, Error, Outcome, Result, ResultExt, bail, context, path, state};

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
    /// Its text, unless it is to be missing.
    text: Option<String>,
}

/// What applying a diff would do.
#[derive(Default)]
struct Plan {
    files: BTreeMap<String, Patched>,
    log: Vec<String>,
    rejects: String,
    /// Whether the diff has carriage returns of its own.
    is_raw: bool,
}

/// Applies a unified or a context diff to a file or a folder, wholly or not at all. It needs no `patch` program.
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
        .first(|candidate| Ok((candidate, candidate.fetch(&root)?)))
        .context("Unable to manage file")?;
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
    let mut plan = Plan {
        is_raw: diff.as_str().contains('\r'),
        ..Plan::default()
    };
    for section in sections {
        let section = if options.reverse {
            section.reversed()
        } else {
            section
        };
        let path = match kind {
            Kind::Directory => plan.target(&root, &section, options.strip)?,
            _ => root.clone(),
        };
        let shown = path::below(&path, &root)
            .filter(|name| !name.is_empty())
            .unwrap_or(&path);
        plan.add(&path, shown, &section, options.tolerance)?;
    }
    plan.carry_out(args.reject_file.get())
}

/// The path below `root` of a name in the diff.
fn locate(root: &str, name: &str, strip: usize) -> Result<String> {
    let stripped = name.splitn(strip.saturating_add(1), '/').nth(strip);
    let stripped =
        stripped.ok_or_else(|| format!("'{name}' has too few parts to strip {strip}"))?;
    let path = path::normalize(&path::join(root, stripped));
    if path::below(&path, root).is_none() {
        bail!("The patch names '{name}', which is outside {root}");
    }
    Ok(path)
}

impl Plan {
    fn file(&mut self, path: &str) -> Result<&mut Patched> {
        Ok(match self.files.entry(path.into()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(room) => {
                let editor =
                    Editor::open(path, None)?.for_patterns(&[if self.is_raw { "\r" } else { "" }]);
                let text = editor.exists().then(|| editor.text().into());
                room.insert(Patched { editor, text })
            }
        })
    }

    /// The file below `root` that a section is about. One that it renames is moved there.
    fn target(&mut self, root: &str, section: &FilePatch, strip: usize) -> Result<String> {
        let names = section.old_name.iter().chain(&section.new_name);
        let paths: Vec<_> = names
            .map(|name| locate(root, name, strip))
            .collect::<Result<_>>()?;
        if let [old, new] = &paths[..]
            && section.is_rename
            && let Some(text) = self.file(old)?.text.take()
        {
            let (stored, moved) = (self.file(old)?.editor.storage(), self.file(new)?);
            if moved.text.replace(text).is_some() {
                bail!("The patch renames {old} to {new}, which exists");
            }
            moved.editor.store_as(stored);
            moved.editor.attributes.mode = file::stat(old, true)?.map(|found| found.mode & 0o777);
        }
        for path in &paths {
            if paths.len() == 1 || self.file(path)?.text.is_some() {
                return Ok(path.clone());
            }
        }
        bail!(
            "Found no file to patch at {}. Perhaps 'strip' is wrong.",
            paths.join(" or ")
        )
    }

    fn add(
        &mut self,
        path: &str,
        shown: &str,
        section: &FilePatch,
        tolerance: Tolerance,
    ) -> Result<()> {
        let has_other_mode = |mode: &u32| {
            Ok::<_, Error>(
                file::stat(path, true)?.is_none_or(|found| (found.mode ^ mode) & 0o100 != 0),
            )
        };
        let file = self.file(path)?;
        if let Some(mode) = section.modes.1
            && has_other_mode(&mode)?
        {
            // Git knows only whether a file is a program, so no one gains the right to read it.
            let old = file
                .editor
                .attributes
                .mode
                .or(file::stat(path, true)?.map(|found| found.mode));
            let old = old.unwrap_or(mode) & !0o111;
            file.editor.attributes.mode = Some(old | mode & 0o111 & old >> 2);
        }
        let old = file.text.as_deref().unwrap_or_default();
        if section.is_applied(old, tolerance) {
            return Ok(());
        }
        match section.apply(old, tolerance) {
            Ok(text) => {
                file.text =
                    Some(text).filter(|text| section.new_name.is_some() || !text.is_empty());
                self.log.push(format!("patching file {shown}"));
            }
            Err(hunks) => {
                self.log.push(format!("patching file {shown}"));
                self.rejects += &format!("--- {shown}\n+++ {shown}\n");
                for (number, hunk) in hunks {
                    self.log.push(format!("Hunk #{number} FAILED."));
                    self.rejects += hunk;
                }
            }
        }
        Ok(())
    }

    fn carry_out(self, reject_file: Option<&str>) -> Result<Outcome> {
        let mut log = self.log.join("\n");
        if !self.rejects.is_empty() {
            if let Some(name) = reject_file.filter(|_| !context::is_test()) {
                file::write_bytes(&absolute(name)?, &self.rejects)
                    .context("Cannot save the rejects")?;
                log += &format!("\nSome hunks FAILED -- saving rejects to file {name}");
            }
            bail!(
                "Patch would not apply cleanly, no changes made. Results of dry-run are below.\n\n{log}"
            );
        }
        let files = || self.files.values().filter(|file| file.is_changed());
        if files().next().is_none() {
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
        for file in files() {
            file.text
                .iter()
                .try_for_each(|text| file.editor.judge(text))?;
        }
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
    fn is_changed(&self) -> bool {
        let old = self.editor.exists().then(|| self.editor.text());
        old != self.text.as_deref() || old.is_some() && self.editor.attributes.mode.is_some()
    }

    fn save(&self) -> Result<()> {
        let (path, attributes) = (&self.editor.path, &self.editor.attributes);
        let Some(text) = &self.text else {
            return file::remove(path);
        };
        if !self.editor.exists() {
            file::make_parents(path, &Attributes::UNCHANGED)?;
        }
        match self.editor.save(text)? {
            None => file::set_attributes(path, attributes, true),
            Some(_) => Ok(()),
        }
    }
}
