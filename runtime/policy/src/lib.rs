//! Manifests, rules and grants: pure decisions, no I/O.
