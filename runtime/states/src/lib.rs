//! Top files, the state compiler and the runner.
