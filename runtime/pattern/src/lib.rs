//! Regular expressions and globs, with Python's meaning.
