//! Salt's `file` module.
//!
//! A state observes the machine, plans, and then applies the plan or, in a dry run, only has the
//! host judge it. Contents stay on the host unless they are edited; the edits themselves are the
//! pure functions in [`text`].

mod args;
mod cache;
mod calendar;
mod edit;
mod entry;
mod manage;
mod query;
mod text;

use edit::{append, block, bytes, comment, keyvalue, line, patch, replace};
use entry::{attributes, copy, folders, links, marks, remove, rename, tidy};
use manage::{decode, directory, managed, recurse, serialize, steps};
use query::{contents, find, names, stat};

saltern_sdk::module! {
    /// Files, folders and links.
    name = "file",
    functions = [
        // States.
        managed::managed, directory::directory, recurse::recurse, serialize::serialize,
        decode::decode, links::symlinked, links::hardlink, copy::copied, rename::renamed,
        remove::absent, remove::exists, remove::missing, attributes::touched, folders::pruned,
        tidy::tidied, replace::replaced, line::has_line, block::has_block, block::accumulated,
        append::appended, append::prepended, comment::commented, comment::uncommented,
        keyvalue::keyvalue, patch::patch, cache::cached, cache::not_cached,
        // Execution functions that change something.
        replace::replace, line::line, block::blockreplace, append::append, append::prepend,
        append::write, comment::comment, comment::uncomment, comment::comment_line,
        links::symlink, links::link, copy::copy, rename::rename, rename::move_to, remove::remove,
        folders::mkdir, folders::makedirs, folders::rmdir, attributes::touch,
        attributes::set_mode, attributes::chown, attributes::lchown, attributes::chgrp,
        marks::chattr, marks::set_selinux_context, marks::restorecon, bytes::seek_write,
        bytes::truncate, bytes::sed, bytes::run_patch, steps::get_managed, steps::manage_file,
        steps::check_perms,
        // Execution functions that look.
        stat::file_exists, stat::directory_exists, stat::is_link, stat::is_hardlink, stat::lstat,
        stat::stats, stat::readlink, stat::readdir, stat::diskusage, stat::get_user,
        stat::get_group, stat::get_uid, stat::get_gid, stat::get_mode, contents::read,
        contents::seek_read, contents::get_hash, contents::get_sum, contents::check_hash,
        contents::get_source_sum, contents::get_diff, contents::contains,
        contents::contains_regex, contents::contains_glob, replace::search, find::find,
        find::path_exists_glob, names::dirname, names::basename, names::join, names::normpath,
        names::pardir, names::user_to_uid, names::group_to_gid, names::uid_to_user,
        names::gid_to_group, stat::is_fifo, stat::is_chrdev, stat::is_blkdev, stat::access,
        stat::statvfs,
        marks::lsattr, marks::get_selinux_context, bytes::grep, steps::source_list,
        steps::apply_template_on_contents, steps::extract_hash, steps::check_managed,
        steps::check_managed_changes, steps::check_file_meta,
    ],
}
