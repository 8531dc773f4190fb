//! YAML, JSON and msgpack, as Salt reads and writes them.
