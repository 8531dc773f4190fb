//! The only code that changes the machine, and its journal.
