//! The minion's options, as Salt's loader reads them.
